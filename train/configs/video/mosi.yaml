# The AB-GRU paper's set-up, on MMSA's word-aligned features. Input sizes come from the file.
kind: abgru
data:
  main: {kind: features, path: "${data_dir}/mosi/aligned_50.pkl"}
model:
  network:
    hidden: {text: 128, audio: 4, vision: 16}
stages:
  all: {epochs: 20, lr: 1.0e-3, warmup: 0, decay: false}
batch_size: 128
patience: 30
