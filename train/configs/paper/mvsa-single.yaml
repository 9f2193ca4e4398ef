# The paper's best row: BERT + ResNet-50, both frozen, MLFC + LBCL + SCSupCon.
data:
  main:
    train: ${data_dir}/mvsa-single/train.jsonl
    dev: ${data_dir}/mvsa-single/dev.jsonl
    test: ${data_dir}/mvsa-single/test.jsonl
    balance: 0
    metric: weighted_f1
model:
  text: {name: google-bert/bert-base-uncased, window: 128}
  image: {name: microsoft/resnet-50, grid: 7}
  fusion: {width: 768, heads: 12, layers: 3, image_layers: 2, gelu_logits: true}
losses: {supcon: 1, lbcl: 1}
augment: {image_views: 4}
stages:
  frozen: {epochs: 50, lr: 2.0e-5, warmup: 0, decay: false}
batch_size: 32
weight_decay: 0
patience: 50
calibrate: false
