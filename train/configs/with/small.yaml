# Shrinks a paper config until a run takes minutes on one CPU core. Name it before a row.
model:
  fusion: {width: 64, heads: 2, expansion: 2}
stages:
  frozen: {epochs: 4, lr: 1.0e-3, warmup: 0.06, decay: true}
augment: {image_views: 1}
