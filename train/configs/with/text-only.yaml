model:
  image: null
