extends: paper/mvsa-single
data:
  main:
    train: ${data_dir}/mvsa-multiple/train.jsonl
    dev: ${data_dir}/mvsa-multiple/dev.jsonl
    test: ${data_dir}/mvsa-multiple/test.jsonl
model:
  fusion: {layers: 4, image_layers: 2}
batch_size: 64
