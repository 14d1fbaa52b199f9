version: 1
summary: the channels in your conda settings
offer: {files: [environment.yml, environment.yaml]}
mirror:
  from: conda
  variable: CONDA_CHANNELS
  read: [GET HEAD /**]
