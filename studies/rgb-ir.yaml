# AFC-Det beside each modality alone, on rendered RGB-IR pairs. It needs no download. Three in ten
# people show only in the visible image and three in ten only in the infrared, so a detector has to
# use both. Its numbers say nothing about real scenes.
name: rgb-ir

dataset:
  path: data/rgb-ir
  simulate: {scenes: 200, size: 256, infrared: true}

models: [yolo11n, yolo11n-ir, afc-det]
seeds: [42, 43, 44]

train:
  epochs: 12
  image_size: 160
  weights: none
  learning_rate: 0.003
  warmup_epochs: 1
  nominal_batch: 8  # step on every batch

latency: {warmup: 10, passes: 100}
