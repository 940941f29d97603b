# RoboCasa365's CloseDrawer, by the shipped camera policy.
name: camera-close-drawer
policy: evis-camera@9ddf6242
stages: [close]
space:
  - {name: x, low: -0.75, high: 0.75, unit: m}
  - {name: y, low: -0.08, high: 0.6, unit: m}
  - {name: yaw, low: -0.5, high: 0.5, unit: rad}
setup:
  environment: CloseDrawer
  fixture: drawer
  simplify: true
  stages:
    close: {horizon: 160}
