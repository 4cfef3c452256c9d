# The words of grammar.lark. Each token has phrases, or values with their phrases. The longest phrase wins.
# ";" parts phrases, "(a|b)" is a choice, and "[a|b]" may be left out. "n't" and "'s" are spelt out before.

# These are dropped: the first only at the start of a question.
OPENER: >-
  (can|could|would|will) you [please] [tell me|tell us|check|confirm|measure|say|let me know|find out|work out|show me|see] [that];
  (do|would) you [happen to] (know|remember); [please] (tell me|tell us|check|confirm|measure|let me know|find out|give me) [that];
  estimate; calculate; compute; may i (ask|know); would you mind [telling me]; if you (would|do) not mind; sorry to bother you;
  i (wonder|was wondering|am wondering|am curious|forgot|forget|can not remember|have lost track of|have forgotten);
  i (need|want|would like) to know; any idea; is it (true|correct|right) (that|to say) [that]; am i (right|correct) (that|in thinking) [that];
  i (think|reckon|believe|guess|bet) [that];
  hey; hi; hello; robot; ok; okay; so; sorry; excuse me; quick [question]; remind me; if; whether; and; but
FILLER: >-
  please; for me; thanks; thank you; altogether; all together; in total; in all; total; overall; combined; currently;
  [right] now; at the moment; still; actually; really; just; roughly; approximately; again; at all; anywhere; somewhere;
  also; of the two; counting all [of] [the] rooms; kindly; if i may ask; being; of (everything|all the things) [in the flat|in the house|here];
  when you were; in (square metres|square meters|sq m|sqm|m 2|m ²); do; does; got; directly; immediately; located; situated; positioned; placed; kept; stored; found; mounted; set;
  sit; sits; sitting; stand; stands; standing; lie; lies; lying; rest; rests; resting; hang; hangs; hanging; hung;
  any idea; [did|have] (i|we) (leave|left|put); do (i|we) keep; did you (find|see) it; been (left|put); left over; single; different;
  (on|in) (it|them); coloured; colored; in (colour|color); measure; measures;
  (in|on) (your|the) map; (in|around|over) here; here; be (found|seen|located); leaning; leans; pushed; tucked

# These are read as the words before the colon.
PARAPHRASE:
  there is no: there (is|are) not (a|an|any); (i|we) do not (have|own) (a|an|any); (i|we) have not got (a|an|any)
  living room: livingroom
  has no: (does|do) not (have|contain) (a|an|any)
  how can i go: (which|what) rooms (do|would|will|must) (i|you|we) (pass|go|drive|walk) through
  which room is it in: which room should i (go to|look in|check)

BE: is; are; am
SEEKS: i am (looking|searching) for; i (can|could) not find; i [have] (lost|misplaced); i (need|want) [to find]
STANDS: i am [standing|sitting] (at|by|in|on|next to); you (are|start) (at|by|in|from); starting (at|from|in)
WHAT: what; which; what [is] all
WHERE: >-
  where; whereabouts; where (can|could|do|will|would|might|did) (i|we|you) [last] (find|see); where i can find; find [me]; locate;
  what is the (location|position) of; where in the room; [in] (what|which) part of the room
SIDE: '[on|to|at] (what|which) side of'
HOWMANY: how many
HOWMUCH: how much
NUMBEROF: (number|count|amount) of
COUNT: count [up]; counting
LIST: list [for me]; name; show me
DESCRIBE: describe; summarise; summarize; [tell me] about; what (do|can) you see; give me (a description|an overview) of
WHATABOUT: (what|how) about
EXISTS: >-
  (is|are) there; there (is|are); there; exist; exists; present; (do|can|could|did|will|would) (i|we|you) (see|have|find|own|spot);
  (i|we|you) (see|have|own|saw|found|counted) [got]; i can find; have (i|we|you) (got|seen|found|spotted|mapped);
  did you [happen to] (see|spot|find|notice|come across|count|map|detect)
HAVE: have; has; contain; contains; hold; holds; include; includes; (filled|stocked) with
WITH: with; having; containing; holding
WITHOUT: without; lacks; lack; lacking
NOT: not
OUTSIDE:
  outside: outside [of]; out of
  other room: '[in] (rooms|a room|any room|everywhere|someplace) other than; in (a different|another) room (from|than|to)'
  except: >-
    [in] other than; [everywhere] except [for]; (apart|aside) from [any|those]; excluding; not (counting|including); leaving out; ignoring;
    besides
AND: and; plus; but; as well as
OR: or
THAN: than [it has|there are|we have|i have]; then; compared (to|with)
TO: to; into
FROM: '[away] from'
OF: of
BETWEEN: '[in] between'
SAMEROOM: '[together] [in] [the] same room [as]; [together] in one room; share (a|the same) room [with]'
THE: the; my; our; your; this; these; those
THAT: that
A: a; an; any [of the]; some
"NO": "no"
ALL: all [of] [the|my|our]; every; each; both [the]
BOUND:
  "==": exactly; precisely; only
  ">=": at least; no fewer than; no less than
  "<=": at most; no more than; up to
MORE:
  1: more; exceed; exceeds; outnumber; outnumbers; greater
  -1: fewer; less
MOST:
  1: most
  -1: fewest; least
SEVERAL: several; multiple
ONE: one; ones
IT: it; them; they
ME: me; you; us; the robot
HOME: >-
  (the|this|my|our) [whole|entire] (flat|apartment|house|home|place|building|scene|map|scan|room|space); this area;
  all [of] [the] rooms combined; home; total area
ROOMS: room; rooms
STOREYS: storey; storeys; stories; floors; levels
DOORWAY: doorway; doorways; opening; archway
ANYTHING: anything; something; everything; stuff; thing; things; object; objects; item; items; surface; neighbour; neighbor
NOTHING: nothing
EMPTY: empty; clear; bare
ROOM: garage; balcony; basement; cellar; attic; garden; terrace; nursery; guest room; sauna; library; lobby; workshop

REL:
  "on": on; on [the] top of; atop; upon; supported by; hanging (from|on|off); (attached|fixed) to
  in: in; inside [of]; within; across; throughout
  under: under; underneath; beneath; below
  above: above; over
  next to: '[right] (next to|beside|by|against); adjacent to; alongside; at; around; adjoining; adjoins; touching; connected to; connects to; borders; tucked (in|into)'
  near: near [to|of]; close (to|by); nearby
  left of: '[on|to|at] [the] [immediate] left [hand] [side] of'
  right of: '[on|to|at] [the] [immediate] right [hand] [side] of'
  in front of: in front of; facing
  behind: behind; in back of
PLACE:
  on floor: on [the] (floor|ground)
  on wall: '[hanging] on [the|a] wall; on the walls; (attached|fixed) to (the|a) wall'
  against wall: (against|along|by|next to) [the|a] wall
  in corner: in [the|a] corner [of the room|of room]
  in middle of room: in the (middle|centre|center) [of the room]
NEAREST:
  -1: nearest; closest; nearer; closer; more (near|close); shortest distance [away]
  1: farthest [away]; furthest [away]; farther [away]; further [away]; most distant
SIZER:
  +height: taller; more tall; tallest; (has|have) the (greater|greatest|larger|bigger) height
  -height: shorter; shortest
  +top: higher [up]; more high; highest
  -top: lower; lowest
  +width: wider; more wide; widest
  -width: narrower; narrowest
  +length: longer; longest; more long
  +area: (has|have) the (largest|biggest|larger|bigger) (footprint|area|floor area)
  +size: bigger; more (big|large); biggest; larger; largest; (more|most) spacious
  -size: smaller; more small; smallest; tiniest
SIZED:
  +height: tall; high
  -height: short; low
  +width: wide
  +length: long
  +size: big; large
  -size: small; little
HOWBIG:
  height: how [much] tall; how many (metres|meters) (tall|high)
  top: how high [up|off the floor|off the ground|above the floor]
  width: how [many metres|many meters] wide
  length: how [many metres|many meters] long
  depth: how (deep|thick)
  size: how (big|large|small|spacious)
  area: how many (square metres|square meters|sq m|sqm|m 2|m ²); how much floor (space|area)
DIMENSION:
  height: height; from top to bottom
  width: width; from side to side
  top: (from|off) the (floor|ground)
  length: length
  depth: depth; thickness
  size: size; dimensions; measurements
  area: '[floor|total] area; floor space'
HOWFAR: how far [away|apart] [is it]; how close [together]; distance; how many (metres|meters) [apart|away] [is it|are there]

# These may stand anywhere in a question that can use them.
TRAVEL: >-
  drive; drives; driving; walk; walks; walking; go; going; travel; travels; travelling; traveling; get; roll; move; navigate;
  route; path; way; trip; journey; ride; cover; take
REACH: reach; reachable; access
STRAIGHT: in a straight line; straight line; as the crow flies; straight; direct; euclidean; centre to centre; center to center
UNIT:
  m: m; metre; metres; meter; meters
  cm: cm; centimetre; centimetres; centimeter; centimeters
  ft: ft; foot; feet
  inches: inch; inches
MODAL: can; could; is it possible [for you] to; are you able to
HOW: how
# Dropped beside a word of TRAVEL.
AUXILIARY: >-
  [do|does|would|will] (i|we|you|the robot|it) (have|has|need|needs) to; i; we; would; will; must; should; need to; have to; a robot

WHEN: >-
  (when|what time|how long ago) (did|have) you [last] (see|seen|spot|notice); when was the last time [that] you saw
WHENWAS: when was
LASTSEEN: '[last] seen [last]'
CHANGED:
  any: changed; change; changes; happened; changed since [the] last (time|visit)
  new: new; [been] added; appeared
  moved: '[been] moved'
  gone: gone; missing; disappeared; [been] removed; taken away
DID: did; was; were

COLOR:
  black: black
  gray: gray; grey
  white: white
  silver: silver
  brown: brown
  beige: beige; tan; cream
  red: red; maroon
  orange: orange
  yellow: yellow; gold
  green: green
  teal: teal; turquoise
  blue: blue; navy
  purple: purple; violet
  pink: pink
SHADE: light; dark; pale; bright
LOOK: >-
  wooden; wood; metal; metallic; plastic; leather; glass; fabric; round; square; rectangular; circular; oval; curved; flat screen;
  striped; padded; cushioned; soft; rolling; swivel; dining; recycling; bedside; upper; thin; narrow; shaped; framed; cluttered
# What only a picture shows.
ASPECT:
  color: colour; color; colours; colors
  shape: shape
  material: material
  type: type; kind; sort; style; design
  pattern: pattern
WRITING: say; says; read; reads; written; printed; writing; text; words; (text|words) (is|are) (written|printed)
MADEOF: made (of|from|out of)
STATE:
  open or closed: open; opened; closed; shut; open or (closed|shut)
  on or off: (switched|turned) (on|off); on or off
  tidy or messy: tidy; messy; untidy; tidy or messy
PART: >-
  drawers; legs; handles; cushions; armrests; wheels; knobs; burners; panes; lid; frame; handle; backrest; upholstery; top; base
