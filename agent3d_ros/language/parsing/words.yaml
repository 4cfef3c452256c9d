# The word classes of grammar.lark. Each has phrases, or values with their phrases. A word may be in several classes.
# ";" parts phrases, "(a|b)" is a choice, "[a|b]" may be left out, and "go~" is also "going". "n't" is spelt out before.

# Passed over where the grammar has no use for them: FILLER anywhere, IDLE within a question, TAG at a sentence's end.
FILLER: >-
  please; pls; plz; kindly; just; simply; also; too; as well; really; quickly; real quick; [right] now; right away; again; today; for (me|us);
  thanks [a lot|so much|very much|in advance]; thank you [very much|so much]; thx; cheers; um; uh; er; erm; hmm; hey; hi; hello; ok; okay; oh; alright;
  located; situated; positioned; placed; kept; stored; mounted; sitting; standing; lying; resting; hanging; leaning; coloured; colored; carefully;
  gently; ty; thanx; tnx; thnx; plse; plss; hiya; yo; immediately; straight away; at once; (quick|easy|silly|dumb|last|another) (one|question|q) ,; btw;
  fyi; lol; tia; er ,; ah; right then; real fast; dear; my dear; love ,; darling; sweetheart; bro; bruh; dude; pal; sir; boss; lmao; haha; omg; tbh; ngl;
  rn; tf; the hell; tho; wait so; so like; sorry for my [bad] english; (i beg your|beg your) pardon; pardon me; presently
IDLE: >-
  is; are; am; was; were; be; been; being; do; does; did; got; altogether; all together; in total; in all; total; overall; combined; put together;
  currently; at (the moment|present); still; actually; roughly; approximately; approx; more or less; exactly; precisely; at all; anywhere; somewhere;
  of the two; counting all [of] [the] rooms; if i may ask; of (everything|all the things) [in the flat|in the house|here]; when you were;
  in (square metres|square meters|sq m|sqm|m 2|m ²); directly; immediately; found; set; sit; sits; stand; stands; lie; lies; rest; rests; hang; hangs;
  hung; leans; pushed; tucked; live; lives; any idea; (i|we) [have] (leave|left|put|keep); have (i|we) (left|put); been (left|put);
  did you (find|see) it; left over; single; separate; in (colour|color); measure; measures; (in|on|according to) (your|the) map; [in|around|over] here;
  [can] be (found|seen|located); by any chance; (got|gotten|ended up) to; maybe; perhaps; then; the heck; on earth; usually; normally; if (any|anything);
  as far as you (know|can tell); (do|would) you (think|reckon|say); either; together; all told; anyway; by the way; between them;
  [has|have] been (put|left|placed|set); [the] name of; when you (looked|checked|were there|last looked); on your (travels|rounds|way round); everywhere;
  sorry; pray; as of now; these days; nowadays; in the end; if you know; if you do not mind [me asking]; out of (interest|curiosity); exact; approximate;
  rough; installed; fitted; parked; stashed; stowed; (end|ends|ended|wind|wound) up; left (out|behind|lying [around|about]); lying (around|about);
  (did|do) you (say|mention); you said; [been] (mapped|logged|recorded|listed|marked|detected|spotted|counted|registered|scanned);
  (on|in|during|from) (the|your) (survey|scan|round|tour|walkthrough|records|list|inventory|notes|data);
  when you (went|drove|looked|walked) (round|around|through); (going by|based on|as per|per) (your|the) (map|scan); ballpark; give or take;
  [or] thereabouts; supposed to be; meant to be; happen to; off the top of your head; on (site|record|file); on the premises; to hand; on hand;
  kicking (about|around); knocking (about|around); hiding; (has|have) gotten; if i remember (right|rightly|correctly); like ,; basically; literally;
  even; ever; already; definitely; where (i|we) (left|put) (it|them); to be found; tell me ,; by now; for sure; (has|have) got to; offhand
TAG: >-
  right; correct; true; yeah; yes or no; or not; is (that|this) [the] (right|correct|true|so) [number]; am i right; around; about; there; left;
  available; (is|are|do|does) [not] (it|they|there|we); (do|would) you (know|remember); (can|could) you (tell [me]|check|confirm);
  (would|will|could|can) you; y or n; y n; no; up; out; at; or what; or none; or am i (wrong|mistaken|misremembering|imagining it);
  or (have|did|do) not you (seen|see|know|found|find) [one|it|any]; innit; eh; (was|were|did|have|has) [not] (it|they|there|we); yes; or no;
  true or false; is not it; (can|could) you (say|tell) (me|us); did you see (one|any|it); or nah; tell me; if you please; or (somewhere else|elsewhere)
# A run of SPEECH with an ASK or a BELIEVE in it only leads up to a question.
SPEECH: >-
  i; me; we; us; you; it; can; could; would; will; may; might; do; not; am; is; was; have; to; need; want; wanted; like; love; just; please; happen;
  mind; if; whether; that; able; be; try; trying; keep; any; a; quick; help; never mind; let; for; and; but; so; well; robot; exactly; about how; oh;
  be so kind as to; possibly; kindly; say
BELIEVE: >-
  know; knows; remember; recall; wonder; wondering; curious; forget; forgot; forgetting; forgotten; lost track of; idea; clue; sure; think; reckon;
  believe; guess; bet; assume; suppose; ask; question; true; (correct|right) [to say|in thinking]; sorry [to bother you]; excuse me; remind; give me;
  estimate; calculate; compute; measure; (work|figure) out; compare; telling (me|us); explain; inform (me|us); tell; say (me|us); advise [me]; indicate;
  specify; state; provide; enlighten me; told; heard; hear; understand
ASK: >-
  tell~ (me|us); let~ (me|us) know; say; report [back] [to me]; check~; double check; see; find out; verify; confirm; (look|check) (and|to) see; look;
  (take|have) a look [and see|to see]; show (me|us); (i|we) (want|need|would like) to know; make sure; give (me|us); say (me|us|to me); inform (me|us);
  control; establish; determine; ascertain; (go|come) see; (keep|have) me (posted|informed); update (me|us) on; report on;
  (take|have) a (peek|gander) [and see|to see]

STOP: ".; !; ?"
COMMA: ",; :"
POSS: "'s"
BE: is; are; am; was; were; be
SEEKS: >-
  i am (looking|searching) for; i (can|could) not [seem to] find; i [have] (lost|misplaced); i (need|want) [to find]; i (can|could) not see;
  i (do|did) not (find|see)
STANDS: i am [standing|sitting] (at|by|in|on|next to); you (are|start) (at|by|in|from); starting (at|from|in)
WHAT: (what|which) [else|other]; what [is] all; which of; (what|which) (would|might)
WHERE: >-
  where [about|abouts]; whereabouts; where (can|could|do|will|would|might|did) (i|we|you) [last] (find|see); where (i|we) (can|could) find;
  find [me]; locate; [what is] [the] (location|position) of; where in the (room|flat|house|apartment); [in] (what|which) part of the room; point me to;
  whereabouts (can|could|do|will|would|might) (i|we|you) find; where (might|would|will); (in|at) (what|which) place; location; loc; position;
  were (is|are); where i (can|could) (see|get); (where|which room|what room) (should|do|would|can) (i|we) (go [to]|look [in]) (for|to find)
SIDE: '[on|to|at] (what|which) side of'
HOWMANY: how (many|much) [of]
NUMBEROF: (number|count|amount|total|tally) of; (figure|total|count) for; (quantity|sum|num|qty|nr|no) of; num; qty
COUNT: count~ [up]; tally [up]; add up; total up; sum up
LIST: >-
  list [out]; name; enumerate; show me; [make|write|get] [me] [a|an|the] [full|complete|quick] (list|inventory|rundown) of; (tell|give) me all [of];
  (run|walk) [me] through; [what are] [the] contents of
DESCRIBE: describe; summarise; summarize; [tell me] about; what (do|can) you see; [a|an] [quick|brief|short] (description|overview|summary) of
WHATABOUT: (what|how) about
EXISTS: >-
  (is|are|was|were) [not] there; there (is|are|was|were); there; exist; exists; present;
  (do|can|could|did|will|would) (i|we|you) (see|have|find|own|spot); (i|we|you) (see|have|own|saw|found|counted|can see|can find) [got];
  (have|do not) (i|we|you) (got|have|seen|found|spotted|mapped|noticed); got; did you [happen to] (see|spot|find|notice|come across|count|map|detect);
  do you know (of|about); (i|we) (do not have|do not own|have not got); there (is|are) not; (is|does) [it|there] exist; do (i|we) have got;
  did (i|we) (leave|put); (did|has|have) (anyone|anybody|someone|somebody|they) (leave|left|put);
  (did|have) you (log|logged|record|recorded|pick up|picked up|register|get|catch|scan|scanned|detected|counted|come across|run into);
  (we|you) (got|logged|recorded|mapped|spotted); (should|would) there be; any sign of; do (i|we) keep; are we (looking at|talking [about]|dealing with);
  it has; you (have|did) (seen|see|found|find|noticed); (is|are) existing
HAVE: >-
  have; has; contain; contains; hold; holds; include; includes; (filled|stocked|equipped|furnished) with; (has|have) got; got; (come|comes) with;
  feature; features; possess
ONIT: (on|in) [top of] (it|them)
WITH: with; having; containing; holding
WITHOUT: without; lacks; lack; lacking; (does|do) not (have|contain); (has|have) not got
NOT: not
OUTSIDE:
  outside: outside [of]; out of
  other room: '[in] (rooms|a room|any room|everywhere|someplace) other than; in (a different|another) room (from|than|to)'
  except: >-
    [in] other than; except [for]; (apart|aside) from [any|those]; excluding; not (counting|including); leaving out; ignoring; besides;
    but not
AND: and; plus; as well as; along with
BUT: but; so; while [you]; as you
OR: or; nor; vs; versus
THAN: than [it has|there are|we have|i have]; compared (to|with)
TO: to; into; in to; towards; toward; onto; as far as; on to; until you reach
FROM: '[away] from'
OF: of; out of
FOR: for
BETWEEN: '[in] between'
SAMEROOM: '[together|all|both] [in] [the] same room [as]; [together] in one room; share (a|the same) room [with]'
THE: the; either [the]; my; our; your; this; these; those
THAT: that
A: '[either] (a|an); any [of the]; some; one of (the|my|our)'
"NO": no [any]; not (a|an|any)
ALL: all [of] [the|my|our]; (every|each) [single|one of the|of the]; both [of] [the]
BOUND:
  "==": exactly; precisely; only
  ">=": at least; no fewer than; no less than
  "<=": at most; no more than; up to
  ">": over; above
  "<": under; below
MORE:
  1: more; exceed; exceeds; outnumber; outnumbers; greater
  -1: fewer; less
MOST:
  1: most; (highest|largest|greatest) number of
  -1: fewest; least; (lowest|smallest) number of
SEVERAL: several; multiple
ONE: one; ones
IT: it; them; him; they; there; each [one|of them]; both [of them]; that one; should i (go to|look in|check)
ME: me; i; you; us; the robot
HOME: >-
  (the|this|my|our) [whole|entire] (flat|apartment|house|home|place|building|scene|map|scan|room|space|property); this area;
  all [of] [the] rooms (combined|together); home; total area; (the|this) (whole|entire) (office|floor); everywhere; (the|this) (whole|entire) (lot|area);
  [whole|entire] (flat|apartment|house); (the|this|my|our) [whole|entire] (unit|premises|site|suite|floor plan|floorplan)
ROOMS: room; rooms
STOREYS: storey; storeys; stories; floors; levels
DOORWAY: doorway; doorways; opening; archway
ANYTHING: anything [else]; something; everything; stuff; thing; things; object; objects; item; items; surface; neighbour; neighbor
NOTHING: nothing
EMPTY: empty; clear; bare
ROOM: garage; balcony; basement; cellar; attic; garden; terrace; nursery; guest room; sauna; library; lobby; workshop

REL:
  "on": left on; on; on [the] top of; atop; upon; supported by; hanging (from|on|off); (attached|fixed) to
  in: left in; in; inside [of]; within; across; throughout
  under: under; underneath; beneath; below
  above: above; over
  next to: >-
    [right] (next to|beside|by|against); adjacent to; alongside; at; around; round; adjoining; adjoins; touching; is besides; next door to;
    (connected|connects|connect|leads|lead|opens|open) [directly|straight] (to|into|onto|on to|off|with); borders; border; adjoin;
    (has|have) a (door|doorway) (to|into|onto); [directly|just] off; tucked (in|into); over by
  near: near [to|of]; close (to|by); nearby
  left of: '[on|to|at] [the] [immediate] left [hand] [side] of'
  right of: '[on|to|at] [the] [immediate] right [hand] [side] of'
  in front of: in front of; facing
  behind: behind; in back of
PLACE:
  on floor: on [the] (floor|ground)
  on wall: on [the|a] wall; on the walls; (attached|fixed) to (the|a) wall
  against wall: (against|along|by|next to) [the|a] wall
  in corner: in [the|a] corner [of the room|of room]
  in middle of room: in the (middle|centre|center) [of the room]
MOUNT: {on floor: floor, on wall: wall}
COMPASS: >-
  (north|south) [east|west]; east; west; northern; southern; eastern; western; northeast; northwest; southeast; southwest;
  northernmost; southernmost; easternmost; westernmost
EDGE: corner; side; end; part; wall
NEAREST:
  -1: nearest; closest; nearer; closer; more (near|close); shortest distance [away]
  1: (farthest|furthest|farther|further) [away]; most distant
SIZER:
  +height: taller; more tall; tallest; (has|have) the (greater|greatest|larger|bigger) height
  -height: shorter; shortest
  +top: higher [up]; more high; highest
  -top: lower; lowest
  +width: wider; more wide; widest
  -width: narrower; narrowest
  +length: longer; longest; more long
  +area: (has|have) the (largest|biggest|larger|bigger|most) (footprint|area|floor area|[floor] space); (takes up|has) more [floor] space
  +size: bigger; more (big|large); biggest; larger; largest; (more|most) spacious; roomier; roomiest
  -size: smaller; more small; smallest; tiniest
SIZED: {+height: tall; high, -height: short; low, +width: wide, +length: long, +size: big; large, -size: small; little}
HOWBIG:
  height: how [much] tall; how many (metres|meters) (tall|high)
  top: how high [up|off the floor|off the ground|above the floor]
  width: how [many metres|many meters] wide
  length: how [many metres|many meters] long
  depth: how (deep|thick)
  size: how (big|large|small|spacious)
  area: how many (square metres|square meters|sq m|sqm|m 2|m ²); how much (floor space|floor area|area)
DIMENSION:
  height: height; from top to bottom
  width: width; from side to side
  top: (from|off) the (floor|ground)
  length: length
  depth: depth; thickness
  size: size; dimensions; measurements
  area: '[floor|total] area; floor space; footprint; square (metres|meters|meterage|footage); sq m; sqm; m 2; m ²'
HOWFAR: >-
  how far [away|apart] [is it]; how close [together]; [viewing] distance; how many (metres|meters) [apart|away] [is it|are there]; dist; gap;
  how (many|much) (metres|meters) (separate|separates|between)

# These marks may stand anywhere in a question that can use them.
TRAVEL: drive~; drives; walk~; walks; go~; travel~; travels; get; roll; move; navigate; route; path; way; trip; journey; ride; cover; take
REACH: reach; reachable; access
AUXILIARY: (have|has|need|needs) to; i; we; you; it; would; will; must; should; (a|the) robot
STRAIGHT: in a straight line; straight line; as the crow flies; straight; direct; euclidean; centre to centre; center to center
SINCE: since [the|your|our|my] (last|previous) (time|visit|scan|round|patrol|update); since you (last looked|last checked|were last here); recently; lately
UNIT:
  m: '[in] (m|metre|metres|meter|meters)'
  cm: '[in] (cm|centimetre|centimetres|centimeter|centimeters)'
  ft: '[in] (ft|foot|feet)'
  inches: '[in] (inch|inches)'

MODAL: can; could; is it possible [for you] to; are you able to
HOW: >-
  how; (which|what) rooms (do|would|will|must) (i|you|we) (pass|go|drive|walk) through;
  (which|what) (room|rooms) [do|would|will|must] (i|you|we) [have to|need to] (pass|go|drive|walk|cut) through [to get|to go];
  [what is] the [best|quickest|shortest] (way|route); directions
WHEN: (when|what time|how long ago) (did|have) you [last] (see|seen|spot|notice); when was the last time [that] you saw
WHENWAS: when was
LASTSEEN: '[last] seen [last]'
CHANGED:
  any: changed; change; changes; happened; different
  new: new; added; appeared; (turned|shown|showed) up
  moved: moved [around]; move; shifted; rearranged
  gone: gone; [gone|go|went] missing; disappear; disappeared; vanished; removed; taken [away]; stolen
COLOR: {black: black, gray: gray; grey, white: white, silver: silver, brown: brown, beige: beige; tan; cream, red: red; maroon, orange: orange,
        yellow: yellow; gold, green: green, teal: teal; turquoise, blue: blue; navy, purple: purple; violet, pink: pink}
SHADE: light; dark; pale; bright
LOOK: >-
  wooden; wood; metal; metallic; plastic; leather; glass; fabric; round; square; rectangular; circular; oval; curved; flat screen; dark; pale; bright;
  striped; padded; cushioned; soft; rolling; swivel; dining; recycling; bedside; upper; thin; narrow; shaped; framed; cluttered
# What only a picture shows. A state's value begins with the one that is asked for.
ASPECT: {color: colour; color; colours; colors, shape: shape, material: material, type: type; types; kind; kinds; sort; sorts; style; design, pattern: pattern}
WRITING: say; says; read; reads; written; printed; writing; text; words; (text|words) (is|are) (written|printed)
MADEOF: made (of|from|out of)
STATE:
  open or closed: '[left] (open|opened); open or (closed|shut)'
  closed or open: closed; shut; (closed|shut) or open
  on or off: '[switched|turned|left] on [or off]; running'
  off or on: '[switched|turned] off [or on]'
  tidy or messy: tidy [or messy]
  messy or tidy: messy; untidy; a mess
PART: drawers; legs; handles; cushions; armrests; wheels; knobs; burners; panes; lid; frame; handle; backrest; upholstery; top; base

# Orders. What stands between two clauses:
THEN: >-
  then; next; after (that|which); afterwards; afterward; finally; lastly; last [of all]; second; secondly; third; thirdly; from there; followed by;
  at the end; (when|once|after) (you are|that is|it is) (done|finished); when (done|finished); (when|once) you have (finished|done that); to finish
ONCETHERE: (once|when|while) [you are] (there|in there); (when|once) you (get there|arrive|find it|have found it); while you are at it
FIRST: first [of all|off]; firstly; before (anything else|all that|any of that); to (start|begin) (with|,)
EARLIER: before [you do|doing] that; beforehand
BEFORE: before; prior to; before to
YOU: you
AFTER: '[only] (after|once); when; as soon as'
RATHER: >-
  no [,] wait; wait [,] no; [no|sorry] [,] i (mean|meant); or rather; make that; actually; sorry; sorry [,] no; no [,] sorry; no ,; no [,] actually;
  correction; oops [,] [i mean|i meant]; make it; [no ,] on second (thought|thoughts); my (bad|mistake); actually [,] no ,
ELSE: otherwise; [or] else; if not; if (it|that|they|there) (is|are|does|do) not; if there (is|are) none
ANYWAY: either way; in (any|either) case; regardless; whatever the answer
# Requests such as "I would be grateful if you could" are made of COURTESY words, in any order.
COURTESY: >-
  i; we; you; it; me; if; to; be; as; so; is; am; was; for; and; a; do; that; ever; most; very; much; awfully; terribly; please; kindly; perhaps; possibly;
  possible; able; kind; good; enough; grateful; obliged; glad; happy; appreciate; appreciated; love; like; wish; wonder; wondering; wondered; hoping; hope;
  ask; get; trouble; bother; mind; care; think; suppose; chance; any; way; there; great; nice; lovely; helpful; wonderful; favour; favor; dear; angel; an; too;
  can; could; would; will; might; may; should; shall; no (trouble|bother); not (mind|be too much|too much|any trouble|be any trouble)
POLITE: >-
  well; right ,; robot; buddy; (hey|hi|hello) there; be (a dear|an angel|a love|a good robot|so kind) and; do me a (favour|favor|solid) [and];
  good (morning|afternoon|evening); morning; [i am] sorry to (bother|trouble) you; if (possible|you please|you do not mind); do you mind;
  (i|we) (need|want) (you to|that you); you (should|must [to]|need to|have to|can|may); excuse me; (make sure|be sure|remember) (to|you); mind you;
  do; do not forget to; let us; time to; go ahead and; try (to|and); whatever you do; in (that|this) order; asap; in turn; only; with you;
  one (after the other|after another|by one|at a time); (on|along) (the|your) way [there|back]; at all [costs|times]; that is all;
  when you (can|get a chance|(have|get) a (moment|minute|second|sec)); that would be great; there is a (dear|good robot); why do not you;
  when you are (ready|free); whenever you (can|are ready); please to; dear robot; my friend; mate; how about you; feel free to; many thanks;
  much appreciated; you are a star; no (rush|hurry); at your convenience; your (job|task) is to; task :; cmd :; command :; next job :; all right;
  i (can|do|could) not [seem to] (find|see) (it|them) [anywhere]
INSTEAD: instead
WHICHEVER: >-
  whichever [one] (is [the] (closer|closest|nearer|nearest|easier|quicker) [to you]|you (find|see|reach) first|you (like|prefer));
  either (one|will do|is fine); i do not (mind|care) which [one]; your (choice|call|pick); whichever; (it is|is) up to you;
  any (is|will be) (ok|fine|good); (nearest|closest) [one]; as you (like|prefer|wish); idc; i do not care; [it] is [the] same (for|to) me;
  [it] does not matter [which]; either; you (choose|pick|decide); up to you; whatever
IF: if; whether [or not]
PROVIDED: if; (provided|providing) [that]; (as|so) long as; only if; should
UNLESS: unless
IFSO: if (so|yes); if (it|they) (is|are|does|do|has); if there (is|are) [one|any|some]; in (that|which) case
OUTCOME:
  true: if you (do|(find|see|spot) (it|one|any|them)|can (find (it|one)|get there|reach it)); if (it is|they are) there; if found
  false: >-
    if you (do|can|could) not [find it|find one|find any|find them|see it|see one|get there|reach it|get in]; if (it is|they are) not there;
    failing that; if (that fails|not found)
# Verbs:
GO: >-
  go~; head~; drive~; move~; navigate~; walk~; roll~; travel~; proceed; get~; come~; run; continue; carry on; (make|find) your way; pop~; nip~; scoot;
  swing~; hurry; hop; wheel; cruise; zip; wander; step; trundle; dash; venture; (take|get) yourself; off you go; do go; nav; relocate; scurry; amble;
  stroll; jog; mosey; march; toddle; set off
WAY: on; straight; right; directly; over; up; down; back; across; along; out; off; round; around; all the way
INWARD: inside; in
VISIT: >-
  visit~; approach~; reach~; enter~; goto; (head|make) for; meet me (in|at|by); (take|lead|guide) me to; return~ to; report to; pass through;
  (stop~|swing~|drop~|pass~|call|pop) (by|at|in at|off at|in|past); make a stop (at|in|by); (start|begin|finish|end [up]) [off] (with|at|in|by);
  (i|we) (need|want|would like) you [over] (in|at|by); your [first|next|last|final] (stop|goal|destination|target) is; you are (wanted|needed) (in|at|by); off to;
  pull up (at|to|by|next to|beside); you (have|are) (been (to|at|in)|reached|visited|gone to|found|at|in|done (with|at|in)); you (reach|visit|get to);
  finish (up|off) (in|at|with); let us have you (in|at|by); (go|drive|walk|come) (until|till); you (arrive|have arrived|get|come) (to|at|in);
  call (in|on); look in on; [make|take|do] [a] [quick] (trip|run|visit) to; pay a visit to; stand by
STAND: park [yourself]; stand; stop; (position|station) yourself; stand by; post yourself; take up [a] position
RETURN: return~
BACK: back
START: >-
  [the] (start|beginning); (the|your) (start|starting|original|initial) (point|position|place|spot|location); me; us; this spot; [over] here; home;
  where you (started [from]|began|came from|were|are [now])
THERE: >-
  [in|over] there; on the spot
VIA: via; by way of; [going|passing] through
ENROUTE: on (the|your) way to
SEEK: >-
  find~ [me]; locate~; (look~|search~|hunt) [around] for; (track|hunt) down; seek [out]; show me; (see (if|whether) you can|help me) (find|locate|spot);
  (have|take) a (look|hunt|search) [around] for; search; (try to|see if you can) (find|spot); look where is
SEARCH: search~; check~; look (in|around|on|through); sweep; scan; comb; scour
INSPECT: >-
  check~ [on|out|in|in on|up on]; inspect~; examine~; survey; scan; (look~|peek|glance) (at|in|into|inside|around [in]|round);
  (have|take) a [quick|good|close] (look|peek) (at|in|into|inside|around [in]|round); (i|we) (need|want) eyes on; (get|put) eyes on; (check|look) over;
  eyeball; view
GLANCE: >-
  look~ (around|round); (have|take) a [quick|good] look [around|round]; check; (tell me|let me know|report [on]|describe) what you (see|find|found|saw|can see);
  (tell me|let me know|see|describe) (what is (there|in there|inside)|how it looks|what it looks like)
TELL: >-
  tell~ (me|us) [so|about it]; let~ (me|us) know; report~ [back] [to me|to us]; say so; (alert|notify|warn|inform|message|text|ping|update) (me|us);
  (give|send) (me|us) (a report|an update|the (result|results|answer|total|number)); (send|show) (it|them) to (me|us);
  (send|show) (me|us) [it|them|the (photo|photos|picture|pictures)]; report~ (in|status|the result|the results|result); say (me|us|to me);
  (give|send) (me|us) (a|the) (shout|heads up); keep (me|us) posted; get back to (me|us); confirm
PHOTO:
  1: >-
    [take~|snap~|get~|grab~|send~|shoot|capture|make|do|click] [me|us] [a|an|one|some|another] [good|clear|close up] (photo|photos|pic|pics|snapshot|snap);
    (take~|snap~|get~|grab~|send~|shoot|capture|make|click) [me|us] [a|an|one|some|another] [good|clear] (photograph|photographs|picture|pictures|image|shot|close up);
    (i|we) (need|want|would like|should like|would love|could use) [a|some] (photo|photos|picture|pictures|pic|pics|snap|photograph|snapshot);
    (bring|fetch) (me|us) (a|some) (photo|photos|photograph|snapshot|pic);
    (can|could|may) (i|we) (get|have) (a|some) (photo|photos|picture|pictures|pic|pics|photograph|snapshot)
  2: '[take|snap|get|grab] [me|us] (two|2|a couple of) (photos|pics|snapshots|snaps); (take|snap) (two|2|a couple of) (pictures|shots)'
  3: '[take|snap|get|grab] [me|us] (three|3|a few) (photos|pics|snapshots|snaps); (take|snap) (three|3|a few) (pictures|shots)'
SHOOT: photograph~; snap; image; capture
WAIT: >-
  wait~; pause~; stay~ [put]; hold [on|position|still]; hang (on|around|out|about); spend; give it; dwell; sleep; stand still; remain; linger;
  sit [tight]; stop; rest; idle; chill; hide; camp [out]; stand by; stand guard; keep (watch|still); stay still
TIME: {1: s; sec; secs; second; seconds, 60: m; min; mins; minute; minutes, 3600: hour; hours}
NUMBER: {1: a; an; another, 2: a couple; a couple of, 0.5: half (a|an)}
TIMES: times; laps; rounds; x; time
BY: x
TWICE: {1: once, 2: twice, 3: thrice}
REPEAT: >-
  repeat [that|this|it|the whole thing]; do (that|this|it) [all|whole thing|loop|route|trip]; do the whole (thing|loop|route|trip);
  do (it|that|this) all [over]; repeat (it|this|that) all; loop
AGAIN: again; once more
SHUTTLE: back and forth; to and fro; shuttle [back and forth]
PATROL: >-
  patrol~; tour; (do|make|run|start|go on) (a|the|your|one) [full|quick|usual|daily] (round|rounds|tour|patrol|sweep|lap|circuit|walkthrough);
  do (your|the) rounds; (do|make) (patrol|rounds); (go|walk|drive) on patrol; sweep
DOCK: >-
  (charge|recharge|dock) [yourself|up|your (battery|batteries)]; plug yourself in; top up your battery; (get|start) (charged|charging); plug in;
  (re dock|redock); (charge|recharge) [the] battery; make charging; park (at|on|in) [the|your] (dock|charger)
CHARGER: >-
  [the|your] (dock|charger|base|(charging|docking|base) (station|dock|point|base|pad));
  [the|your] (home base|charging (place|spot)|charge (station|point))
FETCH: bring~; fetch~; retrieve
HAND: get~; hand; pass; give; grab~; carry; take; giving
GRASP: pick~ up; grab~; get; take; collect; lift
PICK: pick~
CARRY: take~; bring~; carry~; move~; deliver; return
PUT: put~; place~; set; drop; leave; throw; toss; chuck; dump; stick; lay; pop; plonk; deposit; throw away
SWITCH: turn~; switch~; power; shut; put
ONOFF: {switch on: "on", switch off: "off"}
# These are taken for skills, even if the user has none of that name.
SKILL: open; close; shut; clean; wipe; water; empty; push; press; charge; draw; lock; unlock; tidy; fill; refill; unplug
NEVER: >-
  do not [ever]; never [ever]; you (must|may|should|can) (not|never); must not; you are not (allowed|permitted|supposed) to; i do not want you [to];
  (make sure|be sure|be careful|take care|try|remember) ([that] you (do not|never)|not to|to not); under no circumstances [should you]; on no account;
  under no circumstances are you to
SHUN: >-
  [by] (stay~|keep~|steer~) [well|far|right] (out of|off [of]|away from|clear of|outside [of]); [by] avoid~; keep~ (your|a safe) distance from; bypass~;
  you are not (allowed|permitted) (in|into|on|near); i would rather you (kept|stayed) (out of|away from|clear of|off); keep out; no go [zone|area];
  no entry [to|in|into]; exclude; (stay~|keep~) [well|far] [away] from; steer~ (round|around); give a wide berth to
INTRUDE: enter~; visit~; cross~; approach~; touch~; hit~; bump~ [into]; (crash|run~) into; use~; disturb~; (set~ foot|cut~|pass~|be) (in|on|through|across|near|by)
THROUGH: through; via; in; inside; over; across; on; past; by; [anywhere] near; [too] close to; next to
BARRED: off limits; out of bounds; forbidden; a no go [zone|area]; closed off; not allowed; prohibited; banned; no go; a keep out [zone]
ALONE: alone; be; a wide berth
SKIP: instead of; rather than; skip~; ignore; forget [about]; never mind; leave out
NONAME: >-
  left; right; front; back; end; other; same; second; last; next; side; way; middle; top; bottom; place; spot; area; zone; time; speed; hurry; morning;
  evening; night; tomorrow; yesterday; later; soon; fast; slow; forward; backward; backwards; ahead; straight; away; halfway; moment; until; when; rest;
  whole; asleep; awake; wet; busy; ill; sick; low; flat; dead; ready; fine; done; broken
ARRIVAL: (when|once|as soon as) you (get there|arrive|are there|are done|have finished|find it|have found it)
AUX: is; are; does; do; did; has; have; was; were
LEAVE: go; head; drive; nav; navigate
PORTRAIT: take (its|their) (photo|picture)
ANYONE: whichever
PLEA: >-
  (can|could|would|will) you [please] [mind|possibly|be so kind as to|be able to|be kind enough to]; i (need|want|would like) you to;
  i (need|want|would like); need; want
TOTAL: count; total; tally; sum; number; quantity; qty; headcount
SUM: combined; together; total; altogether; sum; in all; between them; plus; overall
BOTH: both
ENOUGH: enough
PERROOM: per room; by room; room by room; for each room
PASSAGE: door; doorway; opening; direct (way|access|connection|door)
DIFFERENCE: difference
DO: do
TRY: try
DELAY: in; after
LIKEWISE: do (the same [thing]|likewise); same again
EVERYONE: everyone; everybody; them; (them|us) all; all of (them|us); us
PEOPLE: people; persons; guests; visitors; of us; adults; clients; staff
CLEAR: clear; remove
UNTIL: until; till
ROUGHLY: about; around; roughly; approx; approximately; like; say; maybe; or so
HITHER: through; over; in; along
COMETO: (come|add up|amount) to; make
ASMANY: as many; [the] (same|equal) (number|amount) of
BESIDE: next to; beside; by; near [to]; at; in front of; close to; in; on; alongside; inside
WORRY: i (think|am worried|am afraid) [that]
CHECK: check [it|that|on it]; (have|take) a look; look; make sure; find out

# Corrections of the map.
CALL: call; name; rename
CALLED: is [now] (called|named)
LABEL: label; relabel
AS: as; to
REALLY: is (actually|really)
MERGE: merge
REMOVE: remove; delete; forget
OFFMAP: from (the|your) map
HENCE: no; from now on; actually

# A thing by its code.
CODE:
  qr: qr [code] [number|id]; qrcode
  barcode: (barcode|bar code|ean|upc) [number|id]
  apriltag: (apriltag|april tag) [number|id]
  "": (tag|code) [number|id]
MARKED: with; having; (that|which) has; marked; labelled; labeled
