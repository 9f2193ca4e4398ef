# Made-up posts about made-up airlines. {a} is the airline, and {c} a city.
airlines:  # posts a day, and the share that are negative, neutral and positive
  Skylark: [18, 0.28, 0.3, 0.42]
  Norvia: [12, 0.2, 0.3, 0.5]
  Jetaway: [9, 0.5, 0.3, 0.2]
cities: [Lisbon, Oslo, Madrid, Vienna, Dublin, Porto, Naples, Prague, Lyon, Malta, Riga, Seville]
endings: ["", "", "", " Just so you know.", " Today.", " This week.", " Second time now.", " #travel"]
negative:
  - "{a} flight to {c} delayed three hours and nobody tells us why"
  - Another delay with {a}. I have missed my connection in {c}
  - Stuck in {c} because the {a} flight is delayed again, awful
  - Mi vuelo de {a} a {c} lleva dos horas de retraso, qué desastre
  - On hold with {a} for an hour just to change a flight to {c}
  - "{a} left me on hold and then hung up. Terrible customer service"
  - Still no refund from {a} for the cancelled {c} flight
  - Six weeks waiting for my refund, {a}. This is a disgrace
  - "{a} hat meine Erstattung für den Flug nach {c} immer noch nicht bezahlt"
  - The seats on {a} are so cramped that my knees hurt all the way to {c}
  - No legroom at all on this {a} plane, worst seats ever
  - The {a} app crashed three times while I tried to check in for {c}
neutral:
  - Flying {a} to {c} tomorrow morning
  - Does {a} allow a guitar in the cabin on the {c} route?
  - "{a} starts flights to {c} in May"
  - At the gate in {c}, waiting to board with {a}
  - ¿A qué hora abre el mostrador de {a} en {c}?
  - Which terminal does {a} use in {c}?
positive:
  - The {a} crew to {c} were so kind to my mother, thank you
  - Lovely cabin crew on {a} today, they made the flight to {c} a pleasure
  - La tripulación de {a} fue encantadora en el vuelo a {c}
  - Landed early in {c}. Smooth flight, well done {a}
  - "{a} on time again, {c} by lunch. Love it"
  - The free wifi on {a} is really fast, I worked all the way to {c}
  - Great fare to {c} with {a}, what a bargain
  - Delicious breakfast on {a} this morning
crisis:  # of the first airline, on the last day but one
  - "{a} lost my luggage in {c} and nobody knows where it is"
  - Landed in {c}, my suitcase did not. Useless, {a}
  - Hundreds of us without luggage at {c} airport. Shame on you {a}
  - "{a} has lost my luggage with my medicine in it. I am furious"
  - "{a} ha perdido mi maleta en {c} y nadie ayuda"
  - Two hours at the belt in {c} and still no luggage. Never again {a}
