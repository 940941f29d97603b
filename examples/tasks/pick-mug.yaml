# The task of ../own_robot.py. It also suits `evis worker --manual`.
policy: mug-picker-v1
stages: [grasp, lift]
space:
  - {name: x, low: -0.5, high: 0.5, unit: m}
  - {name: y, low: 0.3, high: 0.9, unit: m}
