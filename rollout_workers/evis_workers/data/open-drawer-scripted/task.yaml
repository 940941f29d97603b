# RoboCasa365's OpenDrawer, by a scripted controller that reads the simulator's state.
name: open-drawer-scripted
policy: scripted:open-drawer@1
stages: [open]
space:
  - {name: x, low: -0.7, high: 0.7, unit: m}
  - {name: y, low: 0.35, high: 0.95, unit: m}
  - {name: yaw, low: -0.7, high: 0.7, unit: rad}
setup:
  simulator: robocasa
  environment: OpenDrawer
  fixture: drawer
  simplify: true
  stages:
    open: {skill: "scripted:open-drawer", horizon: 160}
