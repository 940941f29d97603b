# RoboCasa365's OpenDrawer, by the shipped camera policy.
name: camera-open-drawer
policy: evis-camera@9ddf6242
stages: [open]
space:
  - {name: x, low: -0.75, high: 0.75, unit: m}
  - {name: y, low: 0.18, high: 0.8, unit: m}
  - {name: yaw, low: -0.5, high: 0.5, unit: rad}
setup:
  environment: OpenDrawer
  fixture: drawer
  simplify: true
  stages:
    open: {horizon: 200}
