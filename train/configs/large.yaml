# The larger shipped model: `large-tone`, learning to use pictures as the default does.
extends: default
init: runs/large-tone
model:
  text:
    name: sentence-transformers/paraphrase-multilingual-mpnet-base-v2
    revision: 4328cf26390c98c5e3c738b4460a05b95f4911f5
    layers: null
    feed_forward: null
