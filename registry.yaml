# Every built-in robot, family, level, pair, task sequence, suite and reference return.
# docs/own-domains.md describes the format. If a released id's behaviour changes, so must its version.
#
# A robot `R` registers TL<R>-v0, and TL<R>-<family>-v0 for each of its families. A level is a table
# of the shift's arguments, or the bare value of its main one. `returns` holds the mean returns of
# reference policies, under `source` or `<family>-<level>`.

shared:
  # Levels that suit any robot, which a robot's own lines replace.
  any: &any
    noise: {easy: 0.02, medium: 0.1, hard: 0.3}
    sensors: {easy: {pad: 4}, medium: {permute: 1}, hard: {pad: 4, permute: 2, drop: ["*.vel"]}}
    torque: {easy: 0.75, medium: 0.5, hard: 0.25}
    delay: {easy: 1, medium: 2, hard: 4}
    mass: {easy: 1.25, medium: 1.5, hard: 2.5}
    gear: {easy: 0.8, medium: 0.6, hard: 0.4}
  legged: &legged
    <<: *any
    joints: {easy: 0.8, medium: 0.5, hard: 0.3}
    gravity: {easy: 1.25, medium: 1.5, hard: 2}
    friction: {easy: 0.7, medium: 0.4, hard: 0.15}
    damping: {easy: 2, medium: 5, hard: 10}
    physics:
      easy: {gravity: 1.1, friction: 0.8, mass: 1.1}
      medium: {gravity: 1.25, friction: 0.6, mass: 1.25}
      hard: {gravity: 1.5, friction: 0.4, mass: 1.5}
    horizon: {easy: 500, medium: 200, hard: 50}
  running_reward: &running_reward
    easy: {variant: acceleration, penalty: 0.05}
    medium: {variant: velocity, target: 1}
    hard: {variant: backward}
    variants:
      acceleration: {penalty: [0.05, 0.1, 0.2]}
      velocity: {target: [1.5, 1, 0.5]}
      sparse: {distance: [0.5, 1, 2]}
      delayed: {every: [10, 40, 200]}

robots:
  # --- Gymnasium's MuJoCo robots ---
  HalfCheetah:
    task: planar.HalfCheetah
    original: HalfCheetah-v5
    steps: 1000
    returns: {}
    families:
      bounds:
        easy: {x: [-10, 400], height: [0.3, 1.2], pitch: [-0.8, 0.8]}
        medium: {x: [-10, 300], height: [0.4, 1.0], pitch: [-0.5, 0.5]}
        hard: {x: [-10, 200], height: [0.45, 0.9], pitch: [-0.3, 0.3]}
      joints: {easy: 0.8, medium: 0.5, hard: 0.3}
      torque:
        easy: {scale: 0.75, joints: ["*thigh"]}
        medium: {scale: 0.5, joints: ["*thigh"]}
        hard: {scale: 0.25, joints: ["*thigh"]}
      crippled: {easy: [ffoot], medium: [ffoot, fshin], hard: [bthigh]}
      reward:
        easy: {variant: acceleration, penalty: 0.1}
        medium: {variant: velocity, target: 4}
        hard: {variant: backward}
        variants:
          acceleration: {penalty: [0.1, 0.2, 0.4]}
          velocity: {target: [6, 4, 2]}
          sparse: {distance: [2, 5, 15]}
          delayed: {every: [10, 40, 200]}
      gravity: {easy: 1.5, medium: 2, hard: 3}
      friction: {easy: 0.7, medium: 0.4, hard: 0.15}
      mass: {easy: 1.25, medium: 1.5, hard: 2.5}
      damping: {easy: 1.5, medium: 2, hard: 4}
      morphology:
        easy: {scale: 0.8, bodies: ["*shin"]}
        medium: {scale: 0.6, bodies: ["*shin"]}
        hard: {scale: 0.4, bodies: ["*shin"]}
      wind: {easy: 10, medium: 25, hard: 50}
      physics:
        easy: {gravity: 1.2, friction: 0.8, mass: 1.1}
        medium: {gravity: 1.5, friction: 0.6, mass: 1.25}
        hard: {gravity: 2, friction: 0.4, mass: 1.5}
      init:
        easy: {spread: 3, height: 0.3, pitch: {uniform: [-1.2, 1.2]}}
        medium: {spread: 4, height: 0.5, pitch: {uniform: [-1.8, 1.8]}, speed: {uniform: [-3, 0]}}
        hard: {spread: 5, height: 0.7, pitch: {uniform: [-2.5, 2.5]}, speed: {uniform: [-6, 0]}}
      horizon: {easy: 200, medium: 50, hard: 20}
      <<: *legged

  Hopper:
    task: planar.Hopper
    original: Hopper-v5
    steps: 1000
    families:
      bounds:
        easy: {height: [0.9, 1.8], pitch: [-0.17, 0.17]}
        medium: {height: [1.0, 1.6], pitch: [-0.13, 0.13]}
        hard: {height: [1.1, 1.45], pitch: [-0.08, 0.08]}
      crippled: {easy: [thigh_joint], medium: [leg_joint], hard: [thigh_joint, leg_joint]}
      reward: *running_reward
      morphology:
        easy: {scale: 0.8, bodies: [foot]}
        medium: {scale: 0.6, bodies: [foot]}
        hard: {scale: 0.4, bodies: [foot]}
      wind: {easy: 3, medium: 8, hard: 16}
      init: &upright_init
        easy: {spread: 4}
        medium: {spread: 8, speed: {uniform: [-0.3, 0.3]}}
        hard: {spread: 16, speed: {uniform: [-0.8, 0.8]}, height: {uniform: [0, 0.3]}}
      <<: *legged

  Walker2d:
    task: planar.Walker2d
    original: Walker2d-v5
    steps: 1000
    families:
      bounds:
        easy: {height: [0.9, 1.8], pitch: [-0.7, 0.7]}
        medium: {height: [1.0, 1.6], pitch: [-0.45, 0.45]}
        hard: {height: [1.1, 1.45], pitch: [-0.25, 0.25]}
      crippled: {easy: [foot_left_joint], medium: [leg_left_joint, foot_left_joint], hard: ["*_left_joint"]}
      reward: *running_reward
      damping: {easy: 10, medium: 30, hard: 100}
      morphology:
        easy: {scale: 0.85, bodies: [leg, leg_left]}
        medium: {scale: 0.7, bodies: [leg, leg_left]}
        hard: {scale: 0.5, bodies: [leg, leg_left]}
      wind: {easy: 5, medium: 12, hard: 25}
      init: *upright_init
      <<: *legged

  Ant:
    task: spatial.Ant
    original: Ant-v5
    steps: 1000
    families:
      bounds:
        easy: {y: [-10, 10], height: [0.3, 1.0]}
        medium: {y: [-3, 3], height: [0.35, 0.95]}
        hard: {y: [-1, 1], height: [0.4, 0.9]}
      crippled: {easy: [ankle_3], medium: ["*_3"], hard: ["*_3", "*_4"]}
      reward: *running_reward
      mass: {easy: 3, medium: 10, hard: 30}
      morphology:
        easy: {scale: 0.8, bodies: ["ankle_*"]}
        medium: {scale: 0.6, bodies: ["ankle_*"]}
        hard: {scale: 0.4, bodies: ["ankle_*"]}
      wind: {easy: 1, medium: 2.5, hard: 5}
      init:
        easy: {spread: 1.5, height: -0.1}
        medium: {spread: 2, height: -0.1, speed: {uniform: [-2, 0]}}
        hard: {spread: 2, height: -0.1, speed: {uniform: [-4, 0]}, pitch: {uniform: [-0.3, 0.3]}}
      <<: *legged

  Humanoid:
    task: spatial.Humanoid
    original: Humanoid-v5
    steps: 1000
    families:
      bounds:
        easy: {y: [-10, 10], height: [1.1, 1.8]}
        medium: {y: [-3, 3], height: [1.15, 1.6]}
        hard: {y: [-1, 1], height: [1.2, 1.5]}
      crippled: &human_crippled
        easy: ["*_elbow"]
        medium: ["*_elbow", "*_shoulder*"]
        hard: ["*_elbow", "*_shoulder*", "abdomen_*"]
      reward: *running_reward
      morphology: &human_morphology
        easy: {scale: 0.85, bodies: ["*_shin"]}
        medium: {scale: 0.7, bodies: ["*_shin"]}
        hard: {scale: 0.5, bodies: ["*_shin"]}
      wind: &human_wind {easy: 10, medium: 25, hard: 50}
      init:
        easy: {spread: 3}
        medium: {spread: 6, speed: {uniform: [-0.3, 0.3]}}
        hard: {spread: 12, speed: {uniform: [-0.8, 0.8]}}
      <<: *legged

  HumanoidStandup:
    task: spatial.HumanoidStandup
    original: HumanoidStandup-v5
    steps: 1000
    families:
      bounds:
        easy: {x: [-1, 1], y: [-1, 1]}
        medium: {x: [-0.6, 0.6], y: [-0.4, 0.4]}
        hard: {x: [-0.3, 0.3], y: [-0.1, 0.1]}
      crippled: *human_crippled
      reward:
        easy: {weights: {quadctrl: -10}}
        medium: {variant: acceleration, penalty: 1}
        hard: {variant: delayed, every: 40}
      morphology: *human_morphology
      wind: *human_wind
      init:
        easy: {spread: 10}
        medium: {spread: 25}
        hard: {spread: 50}
      <<: *legged

  Swimmer:
    task: planar.Swimmer
    original: Swimmer-v5
    steps: 1000
    families:
      bounds:
        easy: {y: [-3, 3]}
        medium: {y: [-1.5, 1.5]}
        hard: {y: [-0.75, 0.75]}
      joints: {easy: 0.7, medium: 0.45, hard: 0.25}
      reward:
        easy: {variant: acceleration, penalty: 0.02}
        medium: {variant: velocity, target: 0.15}
        hard: {variant: backward}
        variants:
          acceleration: {penalty: [0.02, 0.05, 0.1]}
          velocity: {target: [0.25, 0.15, 0.05]}
          sparse: {distance: [0.25, 0.5, 1]}
          delayed: {every: [10, 40, 200]}
      morphology:
        easy: {scale: 0.75, bodies: [back]}
        medium: {scale: 0.5, bodies: [back]}
        hard: {scale: 0.25, bodies: [back]}
      wind: {easy: 2, medium: 5, hard: 12}
      physics: {easy: {mass: 1.25, gear: 0.9}, medium: {mass: 1.5, gear: 0.7}, hard: {mass: 2, gear: 0.5}}
      init: {easy: {spread: 4}, medium: {spread: 8}, hard: {spread: 15}}
      horizon: {easy: 500, medium: 200, hard: 50}
      <<: *any

  Reacher:
    task: arms.Reacher
    original: Reacher-v5
    steps: 50
    families:
      bounds:
        easy: {limits: {joint0: [-2.5, 2.5]}}
        medium: {limits: {joint0: [-1.5, 1.5]}}
        hard: {limits: {joint0: [-0.75, 0.75]}}
        mode: wall
      joints: {easy: 0.75, medium: 0.5, hard: 0.25}
      torque: {easy: 0.2, medium: 0.1, hard: 0.03}
      reward:
        easy: {weights: {ctrl: -0.1}}
        medium: {variant: goal, goal: [-0.15, 0.1]}
        hard: {variant: sparse, distance: 0.05}
        variants:
          goal: {goal: [[0.15, 0.1], [-0.15, 0.1], [-0.19, -0.05]]}
          sparse: {distance: [0.1, 0.05, 0.02]}
          delayed: {every: [5, 10, 50]}
      mass: {easy: 100, medium: 300, hard: 1000}
      damping: {easy: 3, medium: 10, hard: 30}
      morphology:
        easy: {scale: 1.25, bodies: [body1]}
        medium: {scale: 1.5, bodies: [body1]}
        hard: {scale: 2, bodies: [body1]}
      wind: {easy: 10, medium: 30, hard: 100, bodies: [fingertip]}
      physics: {easy: {damping: 2, gear: 0.8}, medium: {damping: 5, gear: 0.6}, hard: {damping: 10, gear: 0.4}}
      init: {easy: {spread: 5}, medium: {spread: 15}, hard: {spread: 29}}
      horizon: {easy: 35, medium: 20, hard: 10}
      <<: *any

  Pusher:
    task: arms.Pusher
    original: Pusher-v5
    steps: 100
    families:
      bounds:
        easy: {limits: {r_shoulder_pan_joint: [-1, 1]}}
        medium: {limits: {r_shoulder_pan_joint: [-0.7, 0.7]}}
        hard: {limits: {r_shoulder_pan_joint: [-0.4, 0.4]}}
        mode: wall
      joints: {easy: 0.6, medium: 0.4, hard: 0.25, joints: ["r_*"]}
      crippled: {easy: [r_wrist_roll_joint], medium: ["*_roll_joint"], hard: ["*_roll_joint", "*_flex_joint"]}
      reward:
        easy: {variant: goal, goal: [-0.1, 0.1]}
        medium: {variant: goal, goal: [-0.25, 0.2]}
        hard: {variant: goal, goal: [-0.5, 0.2]}
        variants:
          goal: {goal: [[-0.1, 0.1], [-0.25, 0.2], [-0.5, 0.2]]}
          sparse: {distance: [0.15, 0.1, 0.06]}
          delayed: {every: [5, 20, 100]}
      damping: {easy: 1.5, medium: 2.5, hard: 5}
      morphology:
        easy: {scale: 0.9, bodies: [r_forearm_link]}
        medium: {scale: 0.75, bodies: [r_forearm_link]}
        hard: {scale: 0.6, bodies: [r_forearm_link]}
      wind: {easy: 0.3, medium: 1, hard: 2, bodies: [r_wrist_roll_link]}
      physics: {easy: {mass: 1.25, damping: 1.25}, medium: {mass: 1.5, damping: 2}, hard: {mass: 2.5, damping: 3}}
      init:
        easy: {posture: {r_shoulder_pan_joint: {uniform: [-0.3, 0.3]}}}
        medium: {posture: {r_shoulder_pan_joint: {uniform: [-0.8, 0.8]}}}
        hard: {posture: {r_shoulder_pan_joint: {uniform: [-1.5, 1.5]}, "*_roll_joint": {uniform: [-1, 1]}}}
      horizon: {easy: 75, medium: 50, hard: 30}
      <<: *any

  InvertedPendulum:
    task: poles.InvertedPendulum
    original: InvertedPendulum-v5
    steps: 1000
    families:
      bounds:
        easy: {x: [-0.5, 0.5], pitch: [-0.15, 0.15]}
        medium: {x: [-0.25, 0.25], pitch: [-0.1, 0.1]}
        hard: {x: [-0.1, 0.1], pitch: [-0.05, 0.05]}
      joints: &rail {easy: 0.3, medium: 0.15, hard: 0.05, joints: [slider]}
      torque: {easy: 0.3, medium: 0.1, hard: 0.03}
      reward:
        easy: {variant: acceleration, penalty: 0.02}
        medium: {variant: acceleration, penalty: 0.1}
        hard: {variant: delayed, every: 40}
      gravity: &pole_gravity {easy: 1.5, medium: 2.5, hard: 4}
      damping: {easy: 3, medium: 10, hard: 30}
      morphology:
        easy: {scale: 0.75, bodies: [pole]}
        medium: {scale: 0.5, bodies: [pole]}
        hard: {scale: 0.25, bodies: [pole]}
      wind: {easy: 1, medium: 3, hard: 6, bodies: [pole]}
      physics: &pole_physics
        easy: {gravity: 1.25, mass: 1.25}
        medium: {gravity: 1.5, mass: 1.5}
        hard: {gravity: 2, mass: 2.5}
      init: {easy: {spread: 4}, medium: {spread: 9}, hard: {spread: 16}}
      horizon: {easy: 500, medium: 200, hard: 50}
      <<: *any

  InvertedDoublePendulum:
    task: poles.InvertedDoublePendulum
    original: InvertedDoublePendulum-v5
    steps: 1000
    families:
      bounds:
        easy: {x: [-0.6, 0.6]}
        medium: {x: [-0.35, 0.35]}
        hard: {x: [-0.2, 0.2]}
      joints: {easy: 0.6, medium: 0.35, hard: 0.2}
      reward:
        easy: {weights: {velocity_penalty: -30}}
        medium: {variant: acceleration, penalty: 0.2}
        hard: {variant: delayed, every: 40}
      gravity: *pole_gravity
      damping: {easy: 10, medium: 30, hard: 100}
      morphology:
        easy: {scale: 1.2, bodies: [pole2]}
        medium: {scale: 1.5, bodies: [pole2]}
        hard: {scale: 2, bodies: [pole2]}
      wind: {easy: 1, medium: 2.5, hard: 5, bodies: [pole2]}
      physics: *pole_physics
      init: {easy: {spread: 1.5}, medium: {spread: 2}, hard: {spread: 3}}
      horizon: {easy: 500, medium: 200, hard: 50}
      <<: *any

  # --- Classic control and the small domains ---
  CartPole:
    task: small.cartpole.CartPole
    original: CartPole-v1
    steps: 500
    families:
      gravity: {easy: 2, medium: 4, hard: 6}
  Pendulum:
    task: small.pendulum.Pendulum
    original: Pendulum-v1
    steps: 200
    families:
      torque: {easy: 0.75, medium: 0.5, hard: 0.35}
  MountainCar:
    task: small.mountain_car.MountainCar
    original: MountainCar-v0
    steps: 200
  MountainCarContinuous:
    task: small.mountain_car.MountainCarContinuous
    original: MountainCarContinuous-v0
    steps: 999
  Rooms:
    task: small.rooms.Rooms
    steps: 100

  # --- dm_control's tasks ---
  DmcCheetahRun:
    task: suite_runners.Cheetah
    original: dm_control cheetah-run
    steps: 1000
    families:
      bounds:
        easy: {height: [0.25, 1.2], pitch: [-0.8, 0.8]}
        medium: {height: [0.3, 1.0], pitch: [-0.5, 0.5]}
        hard: {height: [0.35, 0.9], pitch: [-0.3, 0.3]}
      crippled: {easy: [ffoot], medium: [ffoot, fshin], hard: [bthigh]}
      reward:
        easy: {variant: acceleration, penalty: 0.01}
        medium: {variant: velocity, target: 4}
        hard: {variant: backward}
        variants:
          acceleration: {penalty: [0.01, 0.02, 0.04]}
          velocity: {target: [6, 4, 2]}
          sparse: {distance: [2, 5, 15]}
          delayed: {every: [10, 40, 200]}
      damping: {easy: 1.5, medium: 2, hard: 4}
      morphology:
        easy: {scale: 0.8, bodies: ["*shin"]}
        medium: {scale: 0.6, bodies: ["*shin"]}
        hard: {scale: 0.4, bodies: ["*shin"]}
      wind: {easy: 10, medium: 25, hard: 50}
      init:
        easy: {height: 0.3, pitch: {uniform: [-0.6, 0.6]}}
        medium: {height: 0.5, pitch: {uniform: [-1.2, 1.2]}, speed: {uniform: [-3, 0]}}
        hard: {height: 0.7, pitch: {uniform: [-2.5, 2.5]}, speed: {uniform: [-6, 0]}}
      <<: *legged

  DmcWalkerStand:
    task: suite_runners.Walker
    original: dm_control walker-stand
    options: {move_speed: 0}
    steps: 1000
    families: &dmc_walker
      bounds:
        easy: {x: [-3, 100]}
        medium: {x: [-1.5, 20]}
        hard: {x: [-0.75, 10]}
      crippled: {easy: [left_ankle], medium: [left_knee, left_ankle], hard: ["left_*"]}
      reward: &dmc_running_reward
        easy: {variant: acceleration, penalty: 0.005}
        medium: {variant: velocity, target: 2}
        hard: {variant: backward}
        variants:
          acceleration: {penalty: [0.005, 0.01, 0.02]}
          velocity: {target: [1, 2, 3]}
          sparse: {distance: [0.5, 1, 2]}
          delayed: {every: [10, 40, 200]}
      damping: {easy: 10, medium: 30, hard: 100}
      morphology:
        easy: {scale: 1.15, bodies: ["*_leg"]}
        medium: {scale: 1.3, bodies: ["*_leg"]}
        hard: {scale: 1.6, bodies: ["*_leg"]}
      wind: {easy: 10, medium: 25, hard: 50}
      init: &dmc_thrown
        easy: {speed: {uniform: [-1, 1]}}
        medium: {speed: {uniform: [-3, 3]}, height: 0.5}
        hard: {speed: {uniform: [-6, 6]}, height: 1.5}
      <<: *legged

  DmcWalkerWalk:
    task: suite_runners.Walker
    original: dm_control walker-walk
    steps: 1000
    families: *dmc_walker

  DmcWalkerRun:
    task: suite_runners.Walker
    original: dm_control walker-run
    options: {move_speed: 8}
    steps: 1000
    families: *dmc_walker

  DmcHopperHop:
    task: suite_runners.Hopper
    original: dm_control hopper-hop
    steps: 1000
    families:
      bounds:
        easy: {x: [-3, 40]}
        medium: {x: [-1.5, 20]}
        hard: {x: [-0.75, 10]}
      crippled: {easy: [waist], medium: [ankle], hard: [waist, knee]}
      reward: *dmc_running_reward
      damping: {easy: 10, medium: 30, hard: 100}
      morphology:
        easy: {scale: 0.8, bodies: [foot]}
        medium: {scale: 0.6, bodies: [foot]}
        hard: {scale: 0.4, bodies: [foot]}
      wind: {easy: 3, medium: 8, hard: 16}
      init: *dmc_thrown
      <<: *legged

  DmcQuadrupedWalk:
    task: suite_runners.Quadruped
    original: dm_control quadruped-walk
    steps: 1000
    families:
      bounds:
        easy: {x: [-8, 8], y: [-8, 8]}
        medium: {x: [-4, 4], y: [-4, 4]}
        hard: {x: [-2, 2], y: [-2, 2]}
      joints: {easy: 0.8, medium: 0.5, hard: 0.3}
      noise: {easy: 0.02, medium: 0.1, hard: 0.3}
      sensors: {easy: {pad: 4}, medium: {permute: 1}, hard: {pad: 4, permute: 2, drop: ["*.vel"]}}
      torque: {easy: 0.75, medium: 0.5, hard: 0.25}
      crippled: {easy: [yaw_back_left], medium: ["*_back_left"], hard: ["*_back_*"]}
      delay: {easy: 1, medium: 2, hard: 4}
      reward: *dmc_running_reward
      gravity: {easy: 1.25, medium: 1.5, hard: 2}
      friction: {easy: 0.5, medium: 0.2, hard: 0.05}
      mass: {easy: 1.25, medium: 1.5, hard: 2.5}
      damping: {easy: 2, medium: 5, hard: 10}
      morphology:
        easy: {scale: 0.8, bodies: ["ankle_*"]}
        medium: {scale: 0.6, bodies: ["ankle_*"]}
        hard: {scale: 0.4, bodies: ["ankle_*"]}
      wind: {easy: 30, medium: 80, hard: 160}
      physics:
        easy: {gravity: 1.1, friction: 0.8, mass: 1.1}
        medium: {gravity: 1.25, friction: 0.6, mass: 1.25}
        hard: {gravity: 1.5, friction: 0.4, mass: 1.5}
      init: *dmc_thrown
      horizon: {easy: 500, medium: 200, hard: 50}

  DmcCartpoleSwingup:
    task: suite_toys.Cartpole
    original: dm_control cartpole-swingup
    steps: 1000
    families:
      bounds: {easy: {x: [-1.5, 1.5]}, medium: {x: [-1, 1]}, hard: {x: [-0.5, 0.5]}}
      joints: {easy: 0.6, medium: 0.35, hard: 0.2}
      reward:
        easy: {variant: acceleration, penalty: 0.02}
        medium: {variant: sparse, threshold: 0.8}
        hard: {variant: delayed, every: 200}
      gravity: *pole_gravity
      damping: {easy: 100, medium: 300, hard: 1000}
      morphology:
        easy: {scale: 1.25, bodies: [pole_1]}
        medium: {scale: 1.5, bodies: [pole_1]}
        hard: {scale: 2, bodies: [pole_1]}
      wind: {easy: 1, medium: 2.5, hard: 5}
      physics: *pole_physics
      init:
        easy: {x: {uniform: [-0.5, 0.5]}}
        medium: {x: {uniform: [-1, 1]}, posture: {hinge_1: {uniform: [-1, 1]}}}
        hard: {x: {uniform: [-1.5, 1.5]}, posture: {hinge_1: {uniform: [-3, 3]}}, velocity: {hinge_1: {uniform: [-5, 5]}}}
      horizon: {easy: 700, medium: 500, hard: 300}
      <<: *any

  DmcFingerSpin:
    task: suite_toys.Finger
    original: dm_control finger-spin
    steps: 1000
    families:
      bounds:
        easy: {limits: {distal: [-1.5, 1.5]}}
        medium: {limits: {distal: [-1, 1]}}
        hard: {limits: {distal: [-0.5, 0.5]}}
        mode: wall
      joints: {easy: 0.8, medium: 0.5, hard: 0.3, joints: [distal]}
      reward:
        easy: {variant: acceleration, penalty: 0.0002}
        medium: {variant: acceleration, penalty: 0.001}
        hard: {variant: delayed, every: 200}
      friction: {easy: 0.5, medium: 0.2, hard: 0.05}
      damping: {easy: 1.5, medium: 2.5, hard: 5}
      morphology:
        easy: {scale: 0.95, bodies: [distal]}
        medium: {scale: 0.85, bodies: [distal]}
        hard: {scale: 0.7, bodies: [distal]}
      wind: {easy: 10, medium: 25, hard: 50, bodies: [distal]}
      physics: &dmc_arm_physics
        easy: {mass: 1.25, damping: 1.25}
        medium: {mass: 1.5, damping: 2}
        hard: {mass: 2.5, damping: 3}
      init: {easy: {velocity: {hinge: 10}}, medium: {velocity: {hinge: 25}}, hard: {velocity: {hinge: 50}}}
      horizon: {easy: 500, medium: 200, hard: 50}
      <<: *any

  DmcReacherEasy:
    task: suite_toys.Reacher
    original: dm_control reacher-easy
    steps: 1000
    families:
      bounds:
        easy: {limits: {wrist: [-2.5, 2.5]}}
        medium: {limits: {wrist: [-2, 2]}}
        hard: {limits: {wrist: [-1.5, 1.5]}}
        mode: wall
      joints: {easy: 0.9, medium: 0.75, hard: 0.5}
      reward:
        easy: {variant: acceleration, penalty: 0.002}
        medium: {variant: goal, goal: [-0.15, 0.1]}
        hard: {variant: delayed, every: 200}
      target: {shift: parameters, easy: {target_size: 0.035}, medium: {target_size: 0.025}, hard: {target_size: 0.015}}
      mass: {easy: 3, medium: 10, hard: 30}
      damping: {easy: 2, medium: 5, hard: 10}
      morphology:
        easy: {scale: 0.9, bodies: [hand]}
        medium: {scale: 0.75, bodies: [hand]}
        hard: {scale: 0.6, bodies: [hand]}
      wind: {easy: 0.03, medium: 0.08, hard: 0.15, bodies: [finger]}
      physics: *dmc_arm_physics
      init:
        easy: {velocity: {shoulder: {uniform: [-5, 5]}}}
        medium: {velocity: {shoulder: {uniform: [-15, 15]}}}
        hard: {velocity: {"*": {uniform: [-30, 30]}}}
      horizon: {easy: 500, medium: 200, hard: 50}
      <<: *any

  DmcBallInCupCatch:
    task: suite_toys.BallInCup
    original: dm_control ball_in_cup-catch
    steps: 1000
    families:
      bounds:
        easy: {x: [-0.2, 0.2]}
        medium: {x: [-0.12, 0.12]}
        hard: {x: [-0.06, 0.06]}
        mode: wall
      reward:
        easy: {variant: acceleration, penalty: 0.005}
        medium: {variant: acceleration, penalty: 0.02}
        hard: {variant: delayed, every: 200}
      gravity: {easy: 1.25, medium: 1.5, hard: 2}
      mass: {easy: 1.5, medium: 2.5, hard: 4, bodies: [ball]}
      damping: {easy: 1.25, medium: 1.5, hard: 2.5}
      wind: {easy: 0.05, medium: 0.15, hard: 0.3, bodies: [ball]}
      physics: *dmc_arm_physics
      init:
        easy: {velocity: {ball_x: {uniform: [-0.5, 0.5]}}}
        medium: {velocity: {ball_x: {uniform: [-1.5, 1.5]}}}
        hard: {velocity: {"ball_*": {uniform: [-3, 3]}}}
      horizon: {easy: 500, medium: 200, hard: 100}
      <<: *any

pairs:
  # --- Across MuJoCo bodies, and with several sources ---
  HopperToWalker2d:
    source: TLHopper-v0
    target: TLWalker2d-v0
  HalfCheetahToCrippled:
    source: TLHalfCheetah-v0
    target: TLHalfCheetah-crippled-v0
  AntToCrippled:
    source: TLAnt-v0
    target: TLAnt-crippled-v0
  HalfCheetahGravities:
    source:
      - TLHalfCheetah-v0
      - {id: TLHalfCheetah-gravity-v0, scale: 0.5}
      - {id: TLHalfCheetah-gravity-v0, scale: 2.5}
    target: TLHalfCheetah-gravity-v0

  # --- Among the small domains ---

  # --- Into dm_control ---
  HalfCheetahToDmcCheetah:
    source: TLHalfCheetah-v0
    target: TLDmcCheetahRun-v0
  DmcWalkerWalkToRun:
    source: TLDmcWalkerWalk-v0
    target: TLDmcWalkerRun-v0

sequences:
  # --- On MuJoCo robots ---
  HalfCheetahWeakening:
    - TLHalfCheetah-v0
    - {id: TLHalfCheetah-torque-v0, level: easy}
    - {id: TLHalfCheetah-torque-v0, level: medium}
    - {id: TLHalfCheetah-torque-v0, level: hard}
  HalfCheetahSpeeds:
    - {id: TLHalfCheetah-reward-v0, variant: velocity, target: 1}
    - {id: TLHalfCheetah-reward-v0, variant: velocity, target: 2}
    - {id: TLHalfCheetah-reward-v0, variant: velocity, target: 4}
    - {id: TLHalfCheetah-reward-v0, variant: velocity, target: 6}

  # --- On the small domains ---

suites:
  # One target for each part of the MDP.
  survey:
    bounds: TLHalfCheetah-bounds-v0
    torque: TLHalfCheetah-torque-v0
    reward: TLHalfCheetah-reward-v0
    physics: TLHalfCheetah-physics-v0
    init: TLHalfCheetah-init-v0
    horizon: TLHalfCheetah-horizon-v0

  # --- The suite `small` ---

  # The 80 locomotion targets of ODRL (Lyu et al. 2024). docs/domains.md tells where these differ.
  odrl:
    halfcheetah-gravity-0.1: {id: TLHalfCheetah-gravity-v0, scale: 0.1}
    halfcheetah-gravity-0.5: {id: TLHalfCheetah-gravity-v0, scale: 0.5}
    halfcheetah-gravity-2.0: {id: TLHalfCheetah-gravity-v0, scale: 2}
    halfcheetah-gravity-5.0: {id: TLHalfCheetah-gravity-v0, scale: 5}
    halfcheetah-friction-0.1: {id: TLHalfCheetah-friction-v0, scale: 0.1}
    halfcheetah-friction-0.5: {id: TLHalfCheetah-friction-v0, scale: 0.5}
    halfcheetah-friction-2.0: {id: TLHalfCheetah-friction-v0, scale: 2}
    halfcheetah-friction-5.0: {id: TLHalfCheetah-friction-v0, scale: 5}
    halfcheetah-kinematic-footjnt-easy: {id: TLHalfCheetah-joints-v0, scale: 0.8, joints: ["*foot"]}
    halfcheetah-kinematic-footjnt-medium: {id: TLHalfCheetah-joints-v0, scale: 0.5, joints: ["*foot"]}
    halfcheetah-kinematic-footjnt-hard: {id: TLHalfCheetah-joints-v0, scale: 0.2, joints: ["*foot"]}
    halfcheetah-kinematic-thighjnt-easy: {id: TLHalfCheetah-joints-v0, scale: 0.8, joints: ["*thigh"]}
    halfcheetah-kinematic-thighjnt-medium: {id: TLHalfCheetah-joints-v0, scale: 0.5, joints: ["*thigh"]}
    halfcheetah-kinematic-thighjnt-hard: {id: TLHalfCheetah-joints-v0, scale: 0.2, joints: ["*thigh"]}
    halfcheetah-morph-torso-easy: {id: TLHalfCheetah-morphology-v0, scale: 0.8, bodies: [torso]}
    halfcheetah-morph-torso-medium: {id: TLHalfCheetah-morphology-v0, scale: 0.5, bodies: [torso]}
    halfcheetah-morph-torso-hard: {id: TLHalfCheetah-morphology-v0, scale: 0.2, bodies: [torso]}
    halfcheetah-morph-thigh-easy: {id: TLHalfCheetah-morphology-v0, scale: 0.5379, bodies: [bthigh]}
    halfcheetah-morph-thigh-medium: {id: TLHalfCheetah-morphology-v0, scale: 0.3897, bodies: [bthigh]}
    halfcheetah-morph-thigh-hard: {id: TLHalfCheetah-morphology-v0, scale: 0.0966, bodies: [bthigh]}
    hopper-gravity-0.1: {id: TLHopper-gravity-v0, scale: 0.1}
    hopper-gravity-0.5: {id: TLHopper-gravity-v0, scale: 0.5}
    hopper-gravity-2.0: {id: TLHopper-gravity-v0, scale: 2}
    hopper-gravity-5.0: {id: TLHopper-gravity-v0, scale: 5}
    hopper-friction-0.1: {id: TLHopper-friction-v0, scale: 0.1}
    hopper-friction-0.5: {id: TLHopper-friction-v0, scale: 0.5}
    hopper-friction-2.0: {id: TLHopper-friction-v0, scale: 2}
    hopper-friction-5.0: {id: TLHopper-friction-v0, scale: 5}
    hopper-kinematic-footjnt-easy: {id: TLHopper-joints-v0, scale: 0.8, joints: [foot_joint]}
    hopper-kinematic-footjnt-medium: {id: TLHopper-joints-v0, scale: 0.5, joints: [foot_joint]}
    hopper-kinematic-footjnt-hard: {id: TLHopper-joints-v0, scale: 0.2, joints: [foot_joint]}
    hopper-kinematic-legjnt-easy: {id: TLHopper-joints-v0, scale: 0.8, joints: [leg_joint]}
    hopper-kinematic-legjnt-medium: {id: TLHopper-joints-v0, scale: 0.5, joints: [leg_joint]}
    hopper-kinematic-legjnt-hard: {id: TLHopper-joints-v0, scale: 0.2, joints: [leg_joint]}
    hopper-morph-foot-easy: {id: TLHopper-morphology-v0, scale: 0.8, thickness: 0.8, bodies: [foot]}
    hopper-morph-foot-medium: {id: TLHopper-morphology-v0, scale: 0.6, thickness: 0.6, bodies: [foot]}
    hopper-morph-foot-hard: {id: TLHopper-morphology-v0, scale: 0.4, thickness: 0.4, bodies: [foot]}
    hopper-morph-torso-easy: {id: TLHopper-morphology-v0, scale: 1.2, thickness: 1.5, bodies: [torso]}
    hopper-morph-torso-medium: {id: TLHopper-morphology-v0, scale: 1.6, thickness: 2, bodies: [torso]}
    hopper-morph-torso-hard: {id: TLHopper-morphology-v0, scale: 2, thickness: 2.5, bodies: [torso]}
    walker2d-gravity-0.1: {id: TLWalker2d-gravity-v0, scale: 0.1}
    walker2d-gravity-0.5: {id: TLWalker2d-gravity-v0, scale: 0.5}
    walker2d-gravity-2.0: {id: TLWalker2d-gravity-v0, scale: 2}
    walker2d-gravity-5.0: {id: TLWalker2d-gravity-v0, scale: 5}
    walker2d-friction-0.1: {id: TLWalker2d-friction-v0, scale: 0.1}
    walker2d-friction-0.5: {id: TLWalker2d-friction-v0, scale: 0.5}
    walker2d-friction-2.0: {id: TLWalker2d-friction-v0, scale: 2}
    walker2d-friction-5.0: {id: TLWalker2d-friction-v0, scale: 5}
    walker2d-kinematic-footjnt-easy: {id: TLWalker2d-joints-v0, scale: 0.8, joints: ["foot*"]}
    walker2d-kinematic-footjnt-medium: {id: TLWalker2d-joints-v0, scale: 0.5, joints: ["foot*"]}
    walker2d-kinematic-footjnt-hard: {id: TLWalker2d-joints-v0, scale: 0.2, joints: ["foot*"]}
    walker2d-kinematic-thighjnt-easy: {id: TLWalker2d-joints-v0, scale: 0.8, joints: ["thigh*"]}
    walker2d-kinematic-thighjnt-medium: {id: TLWalker2d-joints-v0, scale: 0.5, joints: ["thigh*"]}
    walker2d-kinematic-thighjnt-hard: {id: TLWalker2d-joints-v0, scale: 0.2, joints: ["thigh*"]}
    walker2d-morph-leg-easy: {id: TLWalker2d-morphology-v0, scale: 0.8, bodies: ["leg*"], shifts: [morphology: {scale: 1.2222, bodies: ["thigh*"]}]}
    walker2d-morph-leg-medium: {id: TLWalker2d-morphology-v0, scale: 0.5, bodies: ["leg*"], shifts: [morphology: {scale: 1.5556, bodies: ["thigh*"]}]}
    walker2d-morph-leg-hard: {id: TLWalker2d-morphology-v0, scale: 0.2, bodies: ["leg*"], shifts: [morphology: {scale: 1.8889, bodies: ["thigh*"]}]}
    walker2d-morph-torso-easy: {id: TLWalker2d-morphology-v0, scale: 1.2, thickness: 1.5, bodies: [torso]}
    walker2d-morph-torso-medium: {id: TLWalker2d-morphology-v0, scale: 1.6, thickness: 2, bodies: [torso]}
    walker2d-morph-torso-hard: {id: TLWalker2d-morphology-v0, scale: 2, thickness: 2.5, bodies: [torso]}
    ant-gravity-0.1: {id: TLAnt-gravity-v0, scale: 0.1}
    ant-gravity-0.5: {id: TLAnt-gravity-v0, scale: 0.5}
    ant-gravity-2.0: {id: TLAnt-gravity-v0, scale: 2}
    ant-gravity-5.0: {id: TLAnt-gravity-v0, scale: 5}
    ant-friction-0.1: {id: TLAnt-friction-v0, scale: 0.1}
    ant-friction-0.5: {id: TLAnt-friction-v0, scale: 0.5}
    ant-friction-2.0: {id: TLAnt-friction-v0, scale: 2}
    ant-friction-5.0: {id: TLAnt-friction-v0, scale: 5}
    ant-kinematic-hipjnt-easy: {id: TLAnt-joints-v0, scale: 0.8, joints: ["hip_*"]}
    ant-kinematic-hipjnt-medium: {id: TLAnt-joints-v0, scale: 0.5, joints: ["hip_*"]}
    ant-kinematic-hipjnt-hard: {id: TLAnt-joints-v0, scale: 0.2, joints: ["hip_*"]}
    ant-kinematic-anklejnt-easy: {id: TLAnt-joints-v0, scale: 0.8, joints: ["ankle_*"]}
    ant-kinematic-anklejnt-medium: {id: TLAnt-joints-v0, scale: 0.5, joints: ["ankle_*"]}
    ant-kinematic-anklejnt-hard: {id: TLAnt-joints-v0, scale: 0.2, joints: ["ankle_*"]}
    ant-morph-halflegs-easy: {id: TLAnt-morphology-v0, scale: 0.8, bodies: [ankle_1, ankle_2]}
    ant-morph-halflegs-medium: {id: TLAnt-morphology-v0, scale: 0.5, bodies: [ankle_1, ankle_2]}
    ant-morph-halflegs-hard: {id: TLAnt-morphology-v0, scale: 0.2, bodies: [ankle_1, ankle_2]}
    ant-morph-alllegs-easy: {id: TLAnt-morphology-v0, scale: 0.8, bodies: ["ankle_*"]}
    ant-morph-alllegs-medium: {id: TLAnt-morphology-v0, scale: 0.5, bodies: ["ankle_*"]}
    ant-morph-alllegs-hard: {id: TLAnt-morphology-v0, scale: 0.2, bodies: ["ankle_*"]}

# How the entries of two robots correspond, where their names do not tell. See docs/mappings.md.
mappings:
  # Both legs move as the hopper's one. Each has half its gear, so together they keep its torque.
  - source: Hopper
    target: Walker2d
    observations:
      thigh_left_joint.pos: thigh_joint.pos
      leg_left_joint.pos: leg_joint.pos
      foot_left_joint.pos: foot_joint.pos
      thigh_left_joint.vel: thigh_joint.vel
      leg_left_joint.vel: leg_joint.vel
      foot_left_joint.vel: foot_joint.vel
    actions:
      thigh_left_joint: thigh_joint
      leg_left_joint: leg_joint
      foot_left_joint: foot_joint
  # The skeletons are the same, but the front thigh has a gear of 90 N·m in place of 120.
  - source: HalfCheetah
    target: DmcCheetahRun
    actions:
      fthigh: {scale: 1.3333333333333333}
