# RoboCasa365's OpenDrawer, by a TASC chain that reads the simulator's state.
name: open-drawer
policy: learned:open-drawer@857a10d6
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
    open: {skill: "learned:open-drawer", horizon: 160}
