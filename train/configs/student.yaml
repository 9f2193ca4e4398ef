# Half of the shipped model's layers, which learn its answers on unlabelled posts beside the labels.
extends: default-hard
init: shipped
teacher: shipped
model:
  text:
    name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
    layers: [0, 2, 4, 7, 9, 11]
rank: null
change_bits: 8
stages:
  tuned: {lr: 4.0e-4, text_lr: 3.0e-4}
data:
  pool:
    train:
      - ${data_dir}/pool/ar-restaurant-reviews.jsonl.gz
      - ${data_dir}/pool/es-tweets.jsonl.gz
      - ${data_dir}/pool/megabus-tweets.jsonl.gz
      - ${data_dir}/pool/play-reviews-2022.jsonl.gz
      - ${data_dir}/pool/steam-reviews.jsonl.gz
      - ${data_dir}/pool/zh-shopping-reviews.jsonl.gz
      - ${data_dir}/tweets/train.jsonl
    unlabelled: true
    without: ${labels_dir}/held-out.txt
    per_epoch: 100000
