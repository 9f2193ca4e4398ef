# CLMLF's schedule: BERT frozen for 20 epochs, then learning for 30.
stages:
  frozen: {epochs: 20}
  tuned: {epochs: 30, lr: 2.0e-5, text_lr: 2.0e-5, warmup: 0, decay: false}
