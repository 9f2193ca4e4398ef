# The shipped backbones, trained for MVSA-Single alone. It leans on that set's class mix, so it
# is a benchmark entry and no model for a live feed.
extends: default
model:
  fusion: {dropout: 0.1}
data:
  pictured: null
  written: null
  images: null
  mvsa: {test: "${data_dir}/mvsa-single/test.jsonl"}
stages:
  frozen: {epochs: 2, lr: 6.0e-4}
