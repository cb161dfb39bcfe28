# A study of two models.
name: moors
dataset:
  path: data/moors
  classes: [person, dog]
  clip_boxes: true
  missing_labels: background
split:
  fractions: [0.7, 0.15, 0.15]
models:
  - yolo11n
  - name: lmf-yolo
    epochs: 120
seeds: [17, 43, 1097]
train:
  epochs: 100
  image_size: 1280
  optimizer: AdamW
  learning_rate: 0.001
  weights: none
evaluate:
  confidence: 0.05
