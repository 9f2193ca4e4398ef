# The shipped model, tuned on your posts: python -m train.run finetune data.mine.train=posts.jsonl
init: shipped
data:
  mine:
    train: ???
    dev_share: 0.15
    balance: 0  # the model is for this feed, so its class mix is part of the lesson
stages:
  tuned: {epochs: 4, lr: 1.0e-4, text_lr: 3.0e-5}
batch_size: 16
patience: 2
