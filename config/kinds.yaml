# What the words of a question mean in labels, beyond each label's own names. No model sees these words.

# Further names. A word with several labels covers all of them.
means:
  sofa: [settee, loveseat, love seat]
  armchair: [arm chair, easy chair, lounge chair, recliner]
  table: [dinner table]
  nightstand: [night stand, night table, bedside cabinet]
  counter: [worktop, counter top, work surface]
  dresser: [commode]
  bookshelf: [book shelf, book case]
  tv: [telly, tv set, television set]
  tv stand: [tv unit, tv bench, tv table, television stand]
  monitor: [computer screen]
  laptop: [laptop computer, notebook computer]
  computer: [pc, desktop computer]
  printer: [copier]
  telephone: [cell phone, cellphone, smartphone]
  refrigerator: [icebox]
  stove: [hob, cooktop]
  microwave: [microwave oven]
  washing machine: [washer]
  coffee maker: [coffee machine]
  sink: [basin, wash basin]
  toilet: [loo, wc, lavatory]
  bathtub: [tub, bath tub]
  picture: [artwork, art, wall art, picture frame, photo]
  plant: [house plant, pot plant, indoor plant]
  vase: [flower vase]
  trash can: [trashcan, trash bin, garbage bin, rubbish bin, waste bin, dustbin, wastebasket, wastepaper basket, trash]
  cup: [coffee cup, coffee mug, teacup, tea cup]
  bottle: [water bottle]
  remote control: [tv remote]
  person: [people, human, anyone, anybody, someone, somebody]
  blackboard: [chalk board, black board]
  whiteboard: [white board]
  rug: [area rug]
  curtain: [drape]
groups:
  cupboard: [cabinet, wardrobe]
  light: [lamp, ceiling light]
  screen: [tv, monitor]
  board: [whiteboard, blackboard, bulletin board]
  seat: &seats [chair, armchair, stool, bench, sofa]
  furniture: &furniture [chair, armchair, stool, bench, sofa, ottoman, bed, table, coffee table, desk, nightstand, cabinet,
                         file cabinet, dresser, wardrobe, bookshelf, shelf, tv stand]
  piece of furniture: *furniture
  pieces of furniture: *furniture
  furniture item: *furniture
  appliance: [refrigerator, stove, microwave, dishwasher, washing machine, coffee maker, kettle, toaster]
  electronics: &devices [tv, monitor, laptop, computer, keyboard, printer, telephone, speaker, tablet]
  device: *devices
  seating: *seats
  fixture: [sink, toilet, bathtub, shower]

# For "where can I ...?" and "somewhere to ...".
uses:
  sit; sit down: *seats
  sleep; take a nap; nap: [bed]
  lie down: [bed, sofa]
  relax: [sofa, armchair, bed]
  work; do some work; study: [desk]
  eat; have dinner; have lunch; have breakfast; eat dinner; eat lunch; eat breakfast: [table]
  cook; cook food; cook dinner; make dinner; cook something: [stove]
  heat up food; heat food; heat up some food; heat up my food; warm up food; warm up my food; reheat food: [microwave, stove]
  heat up my lunch; warm up my lunch; heat my lunch; reheat my lunch; heat something up: [microwave, stove]
  keep food cold; keep drinks cold; get a cold drink; store food: [refrigerator]
  make coffee: [coffee maker]
  wash my hands; wash hands; wash up; wash dishes; wash the dishes; do the dishes; get water; brush my teeth: [sink]
  take a bath; have a bath; bathe: [bathtub]
  take a shower; have a shower: [shower]
  wash clothes; wash my clothes; do laundry; do the laundry: [washing machine]
  hang clothes; hang my clothes; hang up my clothes; put my clothes; keep my clothes; store clothes; store my clothes: [wardrobe, dresser]
  print; print something; print a document: [printer]
  watch tv; watch a movie; watch a film; watch television: [tv]
  check the time; see the time: [clock]
  ? throw away rubbish; throw away trash; throw away garbage; throw something away; throw this away; throw things away;
    throw rubbish; throw trash; throw rubbish away; throw trash away; put rubbish; put the rubbish; put the trash
  : [trash can]

# Other names of a label that mean only some of its objects, so that their first word must be checked.
narrower: [office chair, desk chair, dining chair, floor lamp, desk lamp, kitchen sink, kitchen cabinet, kitchen counter,
           computer desk, office desk, recycling bin]

# What people and models mistake for each other. With none of the first kind mapped, one of the others may be meant.
alike:
  table: [coffee table, desk]
  desk: [table]
  chair: [armchair, stool]
  armchair: [sofa]
  sofa: [armchair]
  cabinet: [file cabinet, dresser, wardrobe]
  file cabinet: [cabinet]
  wardrobe: [cabinet]
  dresser: [cabinet]
  nightstand: [cabinet]
  shelf: [bookshelf]
  bookshelf: [shelf]
  tv: [monitor]
  monitor: [tv]
  computer: [laptop, monitor]
  curtain: [blinds]
  blinds: [curtain]
  bag: [backpack]
  backpack: [bag]
  whiteboard: [blackboard]
  blackboard: [whiteboard]
  shower: [bathtub]

# No labels, but too large to be overlooked. Of any other unknown word, the map never says that there is none.
conspicuous: [dog, cat, horse, cow, sheep, elephant, giraffe, zebra, bear, lion, tiger, car, motorcycle, motorbike, scooter,
              boat, wheelchair, stroller, pram, crib, cot, bunk bed, hammock, tent, aquarium, fish tank, bird cage,
              christmas tree, pool table, billiard table, drum kit, harp, cello, ladder, ironing board, vacuum cleaner,
              surfboard, skateboard, trampoline, swimming pool, hot tub, barbecue, grill, statue, vending machine]

# Their width is their shorter side. That of all else is its longer one.
lengthwise: [bed, bathtub, table, coffee table, rug, toilet]

# What may be on or in what. A label's last word counts too, and for a label in none of these, its shape decides.
# Things lie on these, and never in them.
tops: [table, desk, counter, chair, armchair, stool, bench, sofa, ottoman, bed, stand, nightstand, rug, pillow, books, papers,
       toilet, piano, printer]
# Only flat things fit under these.
low: [sofa, armchair, ottoman, bed]
# These rest on nothing, and hold nothing.
hanging: [window, door, blinds, curtain, ceiling light, range hood]
holding nothing: [guitar, bicycle, lamp, fan, plant, person, monitor, clock, towel, umbrella, bottle, ball, fire extinguisher]
