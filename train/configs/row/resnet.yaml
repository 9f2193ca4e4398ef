# The image alone: the backbone, pooling and a classifier.
model:
  text: null
  fusion: {layers: 0, image_layers: 0, convolution: false, gelu_logits: false}
losses: {supcon: 0, lbcl: 0}
augment: null
