# RoboCasa365's PickPlaceCounterToDrawer, by the shipped camera policy.
name: camera-counter-to-drawer
policy: evis-camera@9ddf6242
stages: [move]
space:
  - {name: x, low: -0.75, high: 0.75, unit: m}
  - {name: y, low: -0.08, high: 0.35, unit: m}
  - {name: yaw, low: -0.5, high: 0.5, unit: rad}
setup:
  environment: PickPlaceCounterToDrawer
  fixture: drawer
  simplify: true
  stages:
    move: {horizon: 220}
