# From the repository's root: conda env create --file envs/environment.yaml
name: rescueaudit
channels:
  - conda-forge
dependencies:
  - python=3.11
  - git
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable ..[train]
