# The kinds of room. A room gets a kind only if that kind clearly leads.
#   things   how much each label speaks for the kind: 3 nearly settles it, and 1 is a hint
#   also     other names, for questions
#   at_home  its name in a map that has a bedroom
- name: bedroom
  things: {bed: 4, wardrobe: 1.5, nightstand: 1.5, dresser: 1, pillow: 0.7, clothes: 0.5}
- name: bathroom
  also: [restroom, washroom]
  things: {toilet: 4, bathtub: 4, shower: 3, shower curtain: 3, toilet paper: 2, sink: 1, towel: 1.2, mirror: 0.7,
           soap dispenser: 0.7, washing machine: 0.5}
- name: kitchen
  things: {stove: 3, refrigerator: 2, range hood: 2, dishwasher: 2, microwave: 1.5, toaster: 1, kettle: 0.7, sink: 1,
           coffee maker: 0.7, counter: 1, cabinet: 0.4, pot: 0.5, table: 0.3}
- name: living room
  also: [lounge, sitting room]
  things: {sofa: 2.5, coffee table: 1.5, tv: 1.2, tv stand: 1.2, armchair: 1, fireplace: 1.5, ottoman: 0.7, rug: 0.3,
           piano: 0.5}
- name: office
  at_home: study
  also: [study, home office]
  things: {desk: 2, monitor: 1.5, printer: 1.5, keyboard: 1, computer: 1, file cabinet: 1.2, laptop: 0.5, mouse: 0.5,
           bookshelf: 0.5, whiteboard: 0.5, chair: 0.3, telephone: 0.3}
- name: dining room
  things: {table: 1.2, chair: 0.8, plate: 0.7, bowl: 0.3}
- name: meeting room
  also: [conference room]
  things: {table: 1, chair: 0.8, whiteboard: 1.5, blackboard: 1, tv: 0.4}
- name: laundry room
  also: [laundry]
  things: {washing machine: 3, basket: 0.5, clothes: 0.5}
- name: storage room
  also: [storeroom, pantry]
  things: {shelf: 1.2, box: 1.2, suitcase: 0.5}
- name: gym
  things: {exercise machine: 2.5, dumbbell: 1}
- name: corridor
  also: [hallway, hall]
  things: {shoe rack: 0.7, door: 0.3, fire extinguisher: 0.5}
