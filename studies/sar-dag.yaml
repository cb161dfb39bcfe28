# The localization experiments of "Lightweight Multispectral Detection and DEM-Constrained Ray Consistency
# Localization for UAV-Assisted Search and Rescue" on SAR-DAG_raycast, with the dataset's own boxes.
# The paper used AFC-Det's boxes: for a detector's, give them as `detections`.
#
# Put the dataset and the paper's DEM tile below data/, write the truth file, and run:
#   rescueaudit run studies/sar-dag.yaml -- locate
name: sar-dag

# Every study names a dataset. `locate` does not read it.
dataset:
  path: data/SAR-DAG_raycast/flights

locate:
  frames: data/SAR-DAG_raycast
  dem: data/N45E016.hgt
  # target, latitude, longitude: one row per flight, whose name is the target's.
  truth: data/sar-dag-truth.csv
  estimator: {ray_search: march}
