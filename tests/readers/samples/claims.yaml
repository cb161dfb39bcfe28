name: Doe
dataset:
  name: Moors
  images: 2400
  classes: 1
protocol:
  epochs: 100
  image_size: 1280
  learning_rate: 0.001
  weights: yolo11n.pt
tables:
  - source: Table 2
    evaluator: coco
    unit: percent
    baseline: yolo11n
    columns: [ap, ap50, aps, parameters]
    rows:
      yolo11n: [41.0 ± 1.2, 70.3, 22.5, 2.6 M]
      doe-net: [43.2 ± 0.8, 71.9, n/a, 3.1 M]
