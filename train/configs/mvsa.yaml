# `large`'s backbones, trained for MVSA-Single alone. It leans on that set's class mix, so it is a
# benchmark entry and no model for a live feed.
extends: large
init: runs/large-tuned
model:
  gate: null
  shortcut: true
pictures_only: false
data:
  pictured: null
  real: null
  openings: null
  mvsa: {per_epoch: null, limit: null, dev_limit: null, test: "${data_dir}/mvsa-single/test.jsonl"}
losses: {supcon: 0.1, lbcl: 0.1, keep: 0}
stages:
  frozen: {epochs: 3, lr: 1.0e-3}
