path: .
train: images/train
val: images/val
nc: 2
names:
  0: person
  1: dog
