# The first half of the shipped video models: tune `default-text`'s backbone on speech.
kind: abgru
text_from: runs/default-text
model:
  encoders:
    text:
      name: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
      revision: e8f8c211226b894fcb81acc59f3b34ba3efd5f42
    speech: {name: openai/whisper-base, revision: e37978b90ca9030d5170a5c07aadb050351a65bb}
    image:
      name: google/siglip-base-patch16-224
      revision: 7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed
      grid: 0
      summary: true
  network:
    hidden: {text: 128}
    dropout: 0.2
data:
  mosi: {kind: transcripts, path: "${data_dir}/mosi", per_epoch: 3000}
  mosei: {kind: transcripts, path: "${data_dir}/mosei"}
stages:
  tuned: {epochs: 1, lr: 5.0e-4, text_lr: 6.0e-5, text_dropout: 0}
change_bits: 4
