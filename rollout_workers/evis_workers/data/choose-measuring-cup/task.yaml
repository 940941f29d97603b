# OpenDrawer, then the rest of ChooseMeasuringCup, by two TASC chains. The second takes over,
# with the hand still on the handle, as soon as the drawer is as open as OpenDrawer asks.
name: choose-measuring-cup
policy: learned:open-drawer@857a10d6 + learned:take-cup@2d7a01e0
stages: [open, take]
space:
  - {name: x, low: -0.7, high: 0.7, unit: m}
  - {name: y, low: 0.35, high: 0.95, unit: m}
  - {name: yaw, low: -0.7, high: 0.7, unit: rad}
setup:
  simulator: robocasa
  environment: ChooseMeasuringCup
  fixture: drawer
  simplify: true
  stages:
    open:
      skill: learned:open-drawer
      instruction: Open the {side} drawer.
      horizon: 160
      until: {opened: 0.95}
    take:
      skill: learned:take-cup
      horizon: 240
