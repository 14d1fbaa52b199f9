version: 1
summary: the channels in your conda settings
mirror:
  from: conda
  variable: CONDA_CHANNELS
  read: [GET HEAD /**]
