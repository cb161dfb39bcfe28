# The environment of torchvision_detector.py.
channels: [conda-forge]
dependencies: [python=3.11, pytorch, torchvision, pillow]
