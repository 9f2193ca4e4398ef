# The shipped video model, tuned on a folder of your clips with a label.csv.
kind: abgru
init: shipped
data:
  mine: {kind: clips, path: "???"}
stages:
  frozen: {epochs: 10, lr: 3.0e-4}
patience: 3
