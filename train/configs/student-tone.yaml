# The third step to the default. `feeds` has so much sarcasm that plain thanks were taken for it.
extends: student
init: runs/student
teacher: null
seed: 7
stages:
  tuned: {lr: 2.0e-4, text_lr: 8.0e-5}
data:
  thanks:
    train: ["${written_dir}/thanks.jsonl", "${written_dir}/tone.jsonl"]
    dev_share: 0.08
    per_epoch: 3000
    balance: 0
    weight: 8
    calibrates: false
  # Its long posts are mostly complaints, so one opinion among flat facts was lost too.
  among-facts:
    sources: [written, dynasent, thanks]
    derive: among_facts
    limit: 2400
    dev_limit: 80
    balance: 0
    calibrates: false
  real: {per_epoch: 12000}
  feeds: {per_epoch: 2000}
  tweets: {per_class: 2000}
  multilingual: {per_epoch: 2500}
  dynasent: {per_epoch: 1500}
  written: {per_epoch: 2500}
  implied: {per_epoch: 1200}
  mams: {per_epoch: 1200}
  goemotions: {per_epoch: 2000}
  isarcasmeval: {per_epoch: 900}
  identity-frames: {limit: 1500}
  identity: {limit: 500}
  rated: {limit: 300}
  respelled: {limit: 200}
  real-joined: {limit: 100}
  pool: null
