# The wordings of instructions. "(a|b)" is a choice, "[a|b]" may be left out, and "<NAME>" stands for one of `phrases`.
# {a} and {b} are things or rooms, {question} is one of grammar.lark, {state} a word or two, {skill} a skill's verb,
# and {one} is as in "the one in the study".
# "n't" and "'s" are spelt out before. Of two wordings that fit the same words, the earlier one counts.

phrases:
  ALL: "[both] {a} [(, [and]|and) <ALL>]"
  ANY: "[both|either] {a} [(, [and|or]|and|or|nor) <ANY>]"
  MOVE: >-
    go|head|drive|move|navigate|walk|roll|travel|proceed|get|come|run|continue|carry on|make your way|find your way|pop|nip|
    scoot|swing|hurry|hop|wheel|cruise|zip|wander|step|take yourself|going|heading|driving|moving|navigating|walking|rolling|travelling|traveling|getting|coming
  TO: "[on|straight|right|directly] [over|up|down|back|across|along|out|on] (to|into|in to|towards|toward|inside)"
  BESIDE: next to|beside|by|near|at|in front of|close to|in|on
  VISIT: >-
    visit|visiting|approach|approaching|reach|reaching|enter|entering|goto|head for|make for|meet me (in|at|by)|take me to|
    (stop|stopping|swing|swinging|drop|dropping|pass|passing) (by|at|in at|off at|in)|make a stop (at|in|by)|
    [<MOVE> [and]] (park [yourself]|stand|stop|wait|position yourself) <BESIDE>|(start|begin|finish|end [up]) [off] (with|at|in|by)|
    (i|we) (need|want) you (in|at|by)|your [first|next|last|final] (stop|goal|destination|target) is|
    you are (wanted|needed) (in|at|by)|pull up (at|to|by|next to|beside)|off to|report to|(tour|patrol)|(do|make) a (round|tour) [of|:]|
    pass through|
    you (have|are) (been (to|at|in)|reached|visited|gone to|found|at|in|done (with|at|in))|you (reach|visit|get to)
  SEEK: >-
    find [me]|finding|locate|locating|(look|looking|search|searching|hunt) [around] for|track down|seek [out]|show me|
    (see if|try to|help me) [you can] find
  LOOK: >-
    (check|checking) [on|out|in]|inspect|inspecting|examine|survey|scan|describe|(look|peek) (at|in|into|inside|around [in])|
    (have|take) a [quick|good|close] (look|peek) (at|in|into|inside|around [in])
  TELL: (tell|show) (me|us)|say|let (me|us) know|report [back] [to me]
  ASK: <TELL> [on]|check|checking|see|find out|verify|confirm|look|describe|look (and|to) see|check to see|i (want|need|would like) to know
  WHETHER: if|whether [or not]|that
  THROUGH: through|via|into|to|in|inside|over|across|on|onto|past|by|near|[too] close to|anywhere near|next to
  INTRUDE: >-
    (<MOVE>|pass|passing|cut|cutting|set foot|setting foot|venture|wander|be) <THROUGH>|enter|entering|visit|visiting|cross|crossing|
    approach|approaching|touch|touching|hit|hitting|(bump|bumping) [into]|(crash|run|running) into|use|using|disturb|disturbing
  NEVER: >-
    do not [ever]|never [ever]|you (must|may|should|can) (not|never)|must not|you are not (allowed|permitted|supposed) to|
    (make sure|be sure|be careful|take care|try|remember) ([that] you (do not|never)|not to|to not)|i do not want you [to]|
    under no circumstances [should you]|on no account
  SHUN: >-
    [while|by] ((stay|staying|keep|keeping) [well|far|right] (out of|off [of]|away from|clear of|outside [of])|
    (steer|steering) [well] clear of|(avoid|avoiding) [<INTRUDE>]|(keep|keeping) (your|a safe) distance from|bypass|bypassing)
  FETCH: bring|bringing|fetch|fetching|get|getting|hand|pass|give|grab|carry|take|retrieve
  GRASP: pick up|picking up|grab|grabbing|get|take|collect|lift
  PUT: put|putting|place|placing|set|drop|leave|throw|toss
  CARRY: take|taking|bring|bringing|carry|carrying|move|moving|deliver|return
  HERE: "[over] here|to (me|us)"
  START: >-
    [the] (start|beginning)|(the|your) (start|starting|original|initial) (point|position|place|spot|location)|
    where you (started [from]|began|came from|were|are [now])|me|us|this spot
  POLITE: >-
    please|pls|plz|kindly|just|now|also|simply|quickly|hey|hi|hello|ok|okay|um|uh|so|well|alright|right ,|robot|there ,|be a dear and|do me a favour and|do me a favor and|
    (i would (be grateful|appreciate it|love it)|it would be (great|nice)) if you (could|would)|if you (can|could|do not mind) ,|
    good (morning|afternoon|evening)|(can|could|would|will) you [mind]|i (need|want|would like) you to|you (should|must|need to|have to|can)|
    (make sure|be sure|remember) (to|you)|do not forget to|let (is|us)|time to|go ahead and|<MOVE> [and]|try to|whatever you do
  THANKS: >-
    please|pls|plz|thanks|thank you|for (me|us)|[right] now|right away|again|too|as well|(would|will|can|could) you|in (that|this) order|
    one (after the other|by one)|in turn|ok|okay|robot|(on|along) (the|your) way [there|back]|at all [costs|times]|today|instead|only|
    afterwards|next|last|cheers|with you|to me|if you (can|could|do not mind)|when you (can|get a chance)|asap

# What stands between two clauses, besides marks.
joiners:
  then: >-
    [and|but] (then|and than|next|after that|afterwards|afterward|finally|lastly|last [of all]|second|secondly|third|thirdly|
    from there|followed by|at the end|when you are (done|finished)|once you are (done|finished|there)|once there)
  and: and|plus
  but: but|so|while [you]|as you
  first: "[but|and] (first [of all|off]|firstly|before (anything else|all that|any of that)|to (start|begin) [with])"
  before that: "[but|and] before [you do|doing] that"
  before: "[but|and] (before [you]|prior to)"
  after: "[but|and] [only] (after [you]|once)"
  rather: no [,] wait|wait [,] no|[no|sorry] [,] i (mean|meant)|or rather|[actually ,] make that

clauses:
  nothing:
    - <POLITE>
    - <THANKS>
    - "[<TELL>] when you (get there|arrive|are (there|done)|find it|have found it)"
  remark:
    - (it is|they are) (fragile|wet|dirty|dangerous|hot|slippery|urgent|being cleaned)
  refrain:
    - <NEVER> (pick {a} up|(pick up|grab|move|take|open|close|bring) {a})
  avoid:
    - <NEVER> <INTRUDE> <ANY>
    - you are not (allowed|permitted) (in|into|on|near) <ANY>
    - (without|not|never|no) <INTRUDE> <ANY>
    - (not|never) (through|via|over|across|past|near) <ANY>
    - <SHUN> <ANY>
    - <ALL> (is|are) (off limits|out of bounds|forbidden|a no go [zone|area])
    - (leave|give) {a} (alone|a wide berth)
  not:
    - (not [to]|instead of [<MOVE> <TO>|<VISIT>]|rather than [<MOVE> <TO>|<VISIT>]|skip|ignore|forget [about]|never mind) {a} [(or|nor) <ANY>]
    - <NEVER> (<SEEK>|<LOOK>|bother with) <ANY>
  return:
    - (come|coming|go|going|head|heading|drive|get) [straight|right|on] back [again] [<HERE>|home|to <START>]
    - (return|returning) [back] [<HERE>|home|to <START>]
    - (<MOVE> <TO>|back to|end [up] at|finish at) <START>
    - back [here|again]
    - "[to] <START>"
  via:
    - (via|by way of|[going|passing] through) <ALL>
  towards:
    - on (the|your) way to {a}
  there:
    - (go|head|drive|get) there
  in:
    - in {a}
  go:
    - <MOVE> <TO> <ALL>
    - <VISIT> <ALL>
    - "[on|over|back] (to|into) <ALL>"
  search:
    - <SEEK> <ALL>
    - (search|check|look (in|around|on|through)) {b} for <ALL>
    - i (can not find|have lost|lost|am looking for|have misplaced|misplaced) {a} [anywhere]
    - "{a} (is|has gone) missing"
    - where did i (leave|put) {a}
  state of part:
    - <ASK> [<WHETHER>] {a} (door|lid) is [still] {state}
    - is {a} (door|lid) [still] {state}
    - did (i|we) leave {a} [door] {state}
  ask:
    - <ASK> [<WHETHER>] {question}
    - "{question}"
  state:
    - <ASK> [<WHETHER>] {a} (is|are) [still] {state}
    - make sure [that] {a} (is|are) [still] {state}
    - (is|are) {a} [still] {state}
  open question:
    - <ASK> (if|whether) {a} (has|have|needs|need|looks|look) {state} [(in|on) it]
    - <ASK> (if|whether) (there (is|are)|we have) [any|a|an] {state} [left] [(in|on|under) {a}]
  look:
    - <LOOK> <ALL>
  report:
    - (<TELL> [on]|describe) (what you (see|find|found|saw|can see) [there]|what is (there|inside)|how it looks|what it looks like|about it)
    - look around|have a look [around]|take a look [around]
  tell:
    - "[to] <TELL>|check|look|see"
  bring:
    - <FETCH> (me|us) {a}
    - <FETCH> {a} [back] (<HERE>|for (me|us))
    - (bring|fetch|retrieve) {a} [back]
  carry:
    - <CARRY> {a} [over|back] (to|into|onto) {b}
    - <PUT> {a} [down|back|off] (on|onto|on top of|in|into|inside|at|next to|by|beside|under) {b}
  drop:
    - <PUT> {a} (down [there]|[off] there)
  pick:
    - <GRASP> {a}
    - take {a} off {b}
    - pick {a} up
  act:
    - "{skill} <ALL>"
  switch on:
    - (turn|switch) (on <ALL>|{a} on)
  switch off:
    - (turn|switch) (off <ALL>|{a} off)
  same:
    - "{a} [(, [and]|and) <ALL>]"
    - "{one}"

# How each kind of a plan's step begins.
openings:
  keep_away: <NEVER>|<SHUN>
  return: (come|go|head|drive) back|return to <START>
  go_to: <MOVE> <TO>|<VISIT>|return to
  search: <SEEK>
  look: <LOOK>|<ASK>

# Verbs that are taken for skills, even if the user has none of that name.
skills: [open, close, shut, clean, wipe, water, empty, push, press, charge]
# Words that are in no thing's name.
no names: >-
  left right front back end other same second last next side way middle top bottom place spot area zone here there
  if whether unless until when while because otherwise every each either neither then again twice times minute minutes
  seconds hour hours moment time speed hurry morning evening night tomorrow yesterday later soon fast slow forward
  backward backwards ahead straight away halfway
