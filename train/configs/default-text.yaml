# The first step to the shipped model: tune the text backbone.
labels: [negative, neutral, positive]
model:
  text:
    name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
  fusion: {width: 128, heads: 4, layers: 1, image_layers: 1, expansion: 2}
data:
  tweets:
    train: ${data_dir}/tweets/train.jsonl
    dev: ${data_dir}/tweets/dev.jsonl
    per_class: 9500
    metric: macro_recall
    weight: 2
  multilingual:
    # Its dev file is the only held-out measure of other languages, so no choice may see it.
    train: ${data_dir}/tweets-multilingual/train.jsonl
    dev_share: 0.07
  emoji:
    train: ${data_dir}/tweets/train.jsonl
    dev: ${data_dir}/tweets/dev.jsonl
    derive: with_emoji
    limit: 900
    weight: 0.1
stages:
  tuned: {epochs: 2, lr: 5.0e-4, text_lr: 1.0e-4}
change_bits: 4
