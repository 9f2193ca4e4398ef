# The third step to `large`, for the same reasons as `student-tone`.
extends: large-tuned
init: runs/large-tuned
seed: 7
rank: 16
stages:
  tuned: {lr: 2.0e-4, text_lr: 3.0e-4}
data:
  thanks:
    train: ["${written_dir}/thanks.jsonl", "${written_dir}/tone.jsonl"]
    dev_share: 0.08
    per_epoch: 1600
    balance: 0
    weight: 8
    calibrates: false
  among-facts:
    sources: [written, dynasent, thanks]
    derive: among_facts
    limit: 1000
    dev_limit: 80
    balance: 0
    weight: 4
    calibrates: false
  real: {per_epoch: 2600}
  feeds: {per_epoch: 600, dev_limit: 60}
  tweets: {per_class: 500}
  multilingual: {per_epoch: 600}
  dynasent: {per_epoch: 600}
  written: {per_epoch: 600}
  implied: {per_epoch: 300}
  mams: {per_epoch: 400}
  goemotions: {per_epoch: 500}
  isarcasmeval: {per_epoch: 400}
  identity-frames: {limit: 800}
  rated: {limit: 100}
  respelled: {limit: 100}
  real-joined: {limit: 30}
  mosi: {per_epoch: 150}
  mosei: {per_epoch: 150}
