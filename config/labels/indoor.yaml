# The default label set. Only `name` is required. The hints are everyday sizes, but they and the other names were
# adjusted while looking at scores on the rooms and photos that docs/figures.md lists as used in tuning.
#   also       other names for the same thing
#   looks      descriptions of it or its parts, which help to recognise it and are no names
#   structure  floor, wall or ceiling: part of the building, and never an object
#   height     metres above the floor between which the middle of such a surface lies
#   top        metres above the floor between which the top of the whole thing lies
#   upright    true for flat things that stand or hang vertically
#   stands     true for what stands on the floor: its box reaches down to it, though its legs were not seen
#   pile       true for what comes in rows and heaps; those that touch are one object
#   span       the longest usual horizontal side in metres; it keeps neighbours of one kind apart
#   least_span the least that this side usually measures; a sofa shorter than that is rather an armchair
#   tall       the most that the thing itself usually measures from bottom to top; it keeps rows of books apart
#   kind_of    a broader label, whose counts include this one
- {name: wall, also: [plain painted wall, tiled wall], structure: wall, upright: true,
   looks: [white wall, wall corner, kitchen backsplash, wallpaper, baseboard]}
- {name: floor, also: [carpet floor, wooden floor, tiled floor], structure: floor,
   looks: [linoleum floor]}
- {name: ceiling, structure: ceiling,
   looks: [white ceiling, ceiling tiles]}
- {name: door, also: [doorway, door frame], height: [0.2, 2.2], top: [1.3, 2.6], upright: true, stands: true, span: 1.8, least_span: 0.55,
   looks: [closed door, closet door, glass door]}
- {name: window, also: [window frame], height: [0.7, 3.0], upright: true, span: 3.0, least_span: 0.4,
   looks: [window pane, bright window]}
- {name: curtain, also: [drapes], height: [0.4, 3.0], span: 4.0}
- {name: blinds, also: [window blinds], height: [0.8, 3.0], upright: true, span: 3.0,
   looks: [venetian blinds]}
- {name: stairs, also: [staircase], span: 5.0, least_span: 0.7}
- {name: radiator, height: [0.1, 1.2], span: 2.0}
- {name: fireplace, height: [0.1, 1.5], span: 2.0, least_span: 0.6}
- {name: rug, also: [mat, floor mat, carpet], height: [0.0, 0.06], span: 4.0, tall: 0.06,
   looks: [area rug, bath mat]}
- {name: chair, also: [office chair, dining chair, desk chair], height: [0.15, 1.1], stands: true, span: 0.8,
   looks: [chair back]}
- {name: armchair, height: [0.15, 1.1], stands: true, span: 1.1}
- {name: stool, also: [bar stool], height: [0.15, 0.9], top: [0.35, 1], stands: true, span: 0.55}
- {name: bench, height: [0.15, 0.9], stands: true, span: 2.2}
- {name: sofa, also: [couch], height: [0.15, 1.0], stands: true, span: 3.5, least_span: 1.2,
   looks: [sofa armrest]}
- {name: ottoman, also: [footstool], height: [0.1, 0.5], top: [0.25, 0.55], stands: true, span: 1.0}
- {name: bed, also: [mattress], height: [0.15, 1.2], stands: true, span: 2.5, least_span: 1.5,
   looks: [bedspread, headboard]}
- {name: pillow, also: [cushion], height: [0.3, 1.2], span: 0.8,
   looks: [throw pillow]}
- {name: table, also: [dining table, conference table], height: [0.25, 1.1], top: [0.5, 1.15], stands: true, span: 4.0, least_span: 0.4,
   looks: [wooden table, table top]}
- {name: coffee table, height: [0.12, 0.55], top: [0.25, 0.58], stands: true, span: 1.5}
- {name: desk, also: [office desk, computer desk], height: [0.25, 1.0], top: [0.62, 1.5], stands: true, span: 1.9, least_span: 0.8,
   looks: [desk top]}
- {name: nightstand, also: [bedside table], height: [0.12, 0.75], top: [0.35, 0.72], stands: true, span: 0.7,
   looks: [bedside cabinet]}
- {name: counter, also: [countertop, kitchen counter], height: [0.75, 1.15], top: [0.8, 1.2], span: 5.0, least_span: 0.8,
   looks: [bathroom countertop, kitchen worktop]}
- {name: cabinet, also: [kitchen cabinet], height: [0.12, 2.4], span: 3.5,
   looks: [kitchen cupboards, cabinet door, bathroom vanity cabinet, kitchen drawers]}
- {name: file cabinet, also: [filing cabinet], height: [0.12, 1.5], top: [0.62, 1.6], stands: true, span: 1.0}
- {name: dresser, also: [chest of drawers], height: [0.12, 1.4], top: [0.68, 1.6], stands: true, span: 1.8}
- {name: wardrobe, also: [closet, cupboard], height: [0.3, 2.3], top: [1.6, 2.6], stands: true, span: 2.6}
- {name: bookshelf, also: [bookcase], height: [0.2, 2.4], top: [0.7, 2.8], stands: true, span: 3.0, least_span: 0.5}
- {name: shelf, also: [shelves, shelving], height: [0.2, 2.4], span: 3.0,
   looks: [wall shelf, shelving unit]}
- {name: tv stand, also: [tv cabinet], height: [0.12, 0.8], top: [0.3, 0.7], stands: true, span: 2.4}
- {name: tv, also: [television], height: [0.5, 2.4], upright: true, span: 1.9,
   looks: [tv screen]}
- {name: monitor, also: [computer monitor], height: [0.75, 1.6], span: 0.8}
- {name: laptop, height: [0.35, 1.3], span: 0.5}
- {name: computer, also: [computer tower], height: [0.1, 1.3], span: 0.6}
- {name: keyboard, also: [computer keyboard], height: [0.55, 1.2], span: 0.55, tall: 0.15}
- {name: printer, also: [office printer, photocopier], height: [0.2, 1.5], span: 1.0}
- {name: telephone, also: [phone, mobile phone], height: [0.4, 1.7], span: 0.35, tall: 0.35}
- {name: speaker, also: [loudspeaker], span: 0.5}
- {name: lamp, also: [floor lamp, desk lamp], height: [0.3, 2.2], span: 0.7,
   looks: [lampshade, table lamp]}
- {name: ceiling light, also: [chandelier], height: [1.4, 6.0], span: 1.5,
   looks: [pendant lamp]}
- {name: fan, also: [electric fan], span: 1.3}
- {name: refrigerator, also: [fridge], height: [0.2, 2.0], top: [0.8, 2.2], stands: true, span: 1.1, least_span: 0.45}
- {name: stove, also: [oven, cooker], height: [0.2, 1.2], top: [0.75, 2], span: 1.0}
- {name: range hood, also: [cooker hood], height: [1.4, 2.5], span: 1.1}
- {name: microwave, height: [0.6, 2.0], span: 0.7}
- {name: dishwasher, height: [0.15, 0.9], span: 0.8}
- {name: washing machine, height: [0.15, 1.8], span: 0.9}
- {name: coffee maker, height: [0.7, 1.5], span: 0.5}
- {name: kettle, height: [0.7, 1.4], span: 0.35}
- {name: toaster, height: [0.7, 1.4], span: 0.5}
- {name: sink, also: [washbasin, kitchen sink], height: [0.55, 1.1], span: 1.0,
   looks: [faucet]}
- {name: toilet, height: [0.12, 0.9], top: [0.55, 1.05], stands: true, span: 0.85, least_span: 0.45}
- {name: bathtub, also: [bath], height: [0.05, 0.65], top: [0.4, 0.9], stands: true, span: 2.0, least_span: 1.1,
   looks: [side of a bathtub]}
- {name: shower, height: [0.3, 2.3], span: 1.6}
- {name: shower curtain, height: [0.4, 2.1], span: 2.0, least_span: 0.6}
- {name: towel, height: [0.4, 1.9], span: 0.9,
   looks: [bath towel]}
- {name: toilet paper, height: [0.2, 1.3], span: 0.4}
- {name: mirror, height: [0.7, 2.2], upright: true, span: 2.0,
   looks: [bathroom mirror, reflection in a mirror]}
- {name: picture, also: [painting, poster, framed picture], height: [0.9, 2.6], upright: true, span: 1.8,
   looks: [photo on a wall, picture frame]}
- {name: whiteboard, height: [0.9, 2.2], upright: true, span: 4.0}
- {name: blackboard, also: [chalkboard], height: [0.9, 2.2], upright: true, span: 4.0}
- {name: bulletin board, also: [notice board], height: [0.9, 2.2], upright: true, span: 2.5}
- {name: clock, also: [wall clock], height: [0.6, 3.0], span: 0.6}
- {name: plant, also: [potted plant, houseplant], span: 1.2}
- {name: vase, span: 0.45, tall: 0.9}
- {name: books, also: [book], pile: true, span: 1.2, tall: 0.4,
   looks: [row of books, stack of books]}
- {name: papers, also: [paper, document], pile: true, span: 0.7, tall: 0.5,
   looks: [sheet of paper, pile of papers]}
- {name: box, also: [cardboard box], span: 0.9,
   looks: [storage box]}
- {name: trash can, also: [bin, waste basket, garbage can, recycling bin], height: [0.05, 0.9], top: [0.2, 1], stands: true, span: 0.6}
- {name: basket, also: [laundry basket], span: 0.8}
- {name: backpack, span: 0.6}
- {name: bag, span: 0.7,
   looks: [plastic bag, handbag]}
- {name: suitcase, span: 0.9}
- {name: clothes, also: [jacket, coat], pile: true, span: 1.2,
   looks: [hanging clothes, pile of clothes]}
- {name: shoes, also: [shoe], height: [0.0, 0.8], pile: true, span: 0.7}
- {name: bottle, span: 0.2, tall: 0.45}
- {name: cup, also: [mug, drinking glass], height: [0.35, 2.0], span: 0.2, tall: 0.25}
- {name: bowl, height: [0.35, 2.0], span: 0.4, tall: 0.25}
- {name: ball, span: 0.8}
- {name: bicycle, also: [bike], height: [0.1, 1.3], span: 1.9, least_span: 1.0}
- {name: guitar, span: 1.1}
- {name: piano, height: [0.2, 1.4], top: [0.7, 1.5], stands: true, span: 2.2, least_span: 1.1}
- {name: exercise machine, also: [treadmill, fitness equipment], span: 2.4}
- {name: fire extinguisher, span: 0.35}
- {name: person, span: 1.0}
- {name: air conditioner, span: 1.2}
- {name: shoe rack, height: [0.1, 1.2], stands: true, span: 1.3, least_span: 0.5}
- {name: water cooler, height: [0.2, 1.5], top: [0.9, 1.7], stands: true, span: 0.5}
- {name: soap dispenser, height: [0.7, 1.6], span: 0.2, tall: 0.35}
- {name: paper towel dispenser, height: [0.8, 1.8], span: 0.45, tall: 0.6}
- {name: tissue box, height: [0.35, 1.6], span: 0.3, tall: 0.25}
- {name: remote control, also: [remote], span: 0.28, tall: 0.12}
- {name: game controller, also: [gamepad], span: 0.22, tall: 0.12}
- {name: mouse, also: [computer mouse], height: [0.4, 1.3], span: 0.16, tall: 0.1}
- {name: tablet, also: [tablet computer], span: 0.33, tall: 0.3}
- {name: headphones, span: 0.28, tall: 0.28}
- {name: keys, also: [bunch of keys], span: 0.14, tall: 0.12}
- {name: wallet, span: 0.2, tall: 0.1}
- {name: glasses, also: [eyeglasses], span: 0.18, tall: 0.1}
- {name: scissors, span: 0.26, tall: 0.26}
- {name: medicine, also: [pill bottle], span: 0.14, tall: 0.16}
- {name: can, also: [tin can, soda can], span: 0.14, tall: 0.2}
- {name: food box, also: [cereal box], span: 0.35, tall: 0.4}
- {name: plate, height: [0.35, 2.0], span: 0.35, tall: 0.32}
- {name: pot, also: [cooking pot, frying pan], height: [0.35, 2.0], span: 0.5, tall: 0.3}
- {name: apple, span: 0.12, tall: 0.12}
- {name: banana, span: 0.26, tall: 0.2}
- {name: toy, span: 0.5, tall: 0.6}
- {name: teddy bear, span: 0.5, tall: 0.6}
- {name: umbrella, span: 1.0}
- {name: power drill, also: [drill], span: 0.35, tall: 0.35}
- {name: dumbbell, span: 0.5, tall: 0.3}
