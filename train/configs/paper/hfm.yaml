# HFM comes without back-translations. Add +with/back-translation to make them.
extends: paper/mvsa-single
data:
  main:
    train: ${data_dir}/hfm/train.jsonl
    dev: ${data_dir}/hfm/dev.jsonl
    test: ${data_dir}/hfm/test.jsonl
    metric: macro_f1
model:
  fusion: {layers: 5, image_layers: 1}
batch_size: 48
