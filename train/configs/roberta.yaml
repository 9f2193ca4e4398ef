# A larger, English-only backbone, to compare with `default-text`.
labels: [negative, neutral, positive]
model:
  text: {name: FacebookAI/roberta-base}
  fusion: {width: 128, heads: 4, layers: 0, convolution: false}
data:
  tweets:
    train: ${data_dir}/tweets/train.jsonl
    dev: ${data_dir}/tweets/dev.jsonl
    per_class: 10000
    metric: macro_recall
stages:
  tuned: {epochs: 1, lr: 3.0e-4, text_lr: 4.0e-5, text_dropout: 0, frozen_layers: 3}
