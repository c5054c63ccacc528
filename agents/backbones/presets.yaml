# A group's values go on top of `general`, and in a run of under 200,000 steps `short` goes on top
# of both. `sb3` stands alone: it is Stable-Baselines3's defaults.
groups:
  cheetah: [HalfCheetah, DmcCheetah*]
  hopper: [Hopper]
  locomotion: [Hopper, Walker2d, Ant, Humanoid*, Swimmer, DmcWalker*, DmcHopper*, DmcQuadruped*]
  cartpole: [CartPole]
  mountain_car: [MountainCar*]
  pendulum: [Pendulum]

backbones:
  q_learning: &table
    general: {epsilon_start: 0.1, epsilon_end: 0.1}
    cartpole: {low: [-2.4, -3, -0.21, -3.5], high: [2.4, 3, 0.21, 3.5], tiles: 4}
  sarsa: *table
  r_learning: *table
  lspi: &solved
    general: {epsilon_end: 0.1, epsilon_until: 0.5, gamma: 0.95}
    cartpole: {low: [-2.4, -3, -0.21, -3.5], high: [2.4, 3, 0.21, 3.5], tiles: 3, tilings: 4}
  fqi: *solved
  dqn:
    sb3: {learning_rate: 1.0e-4, batch_size: 32, train_every: 4, double: false}
    general: &q
      {envs: 4, learning_rate: 2.0e-3, batch_size: 128, train_every: 4, learning_starts: null,
       n_step: 3, target_every: 1, tau: 0.02, normalize: true, anneal: true}
    cartpole: {n_step: 10, epsilon_end: 0.2}
    # Values that sink slowly from zero lead the car to states that it has not tried.
    mountain_car:
      {envs: 8, n_step: 4, gamma: 0.999, target_every: 300, tau: 1, buffer_size: 50000,
       epsilon_start: 0.02, epsilon_end: 0.02, anneal: false}
  soft_q:
    general: *q
  a2c:
    general:
      {envs: 8, rollout: 16, learning_rate: 1.0e-3, activation: tanh, normalize: true,
       scale_rewards: true, anneal: true, log_std: -1}
  ppo:
    sb3: {activation: tanh}
    general:
      {envs: 8, rollout: 125, batch_size: 250, learning_rate: 1.0e-3, activation: tanh,
       normalize: true, scale_rewards: true, anneal: true, log_std: -0.5}
    cheetah: {envs: 16, rollout: 125, gamma: 0.98}
    mountain_car: {rollout: 1000, batch_size: 500, gamma: 0.999, log_std: 1}
  trpo:
    general:
      {envs: 8, rollout: 250, learning_rate: 1.0e-3, activation: tanh, normalize: true,
       scale_rewards: true, log_std: -0.5}
  ddpg:
    sb3: {learning_rate: 1.0e-3, hidden: [400, 300], action_noise: 0}
    general: &critic
      {envs: 8, train_every: 4, batch_size: 128, buffer_size: 300000, learning_starts: null,
       learning_rate: 1.0e-3, anneal: true, hidden: [128, 128], tau: 0.01, normalize: true}
    cheetah: &cheetah {gamma: 0.98, buffer_size: 200000}
    pendulum: &pendulum {train_every: 2, n_step: 3, gamma: 0.98, tau: 0.02}
  td3:
    sb3: {learning_rate: 1.0e-3, hidden: [400, 300], action_noise: 0, policy_delay: 2}
    general: {<<: *critic, policy_delay: 2, action_noise: 0.2}
    cheetah: *cheetah
    pendulum: *pendulum
    # With less noise or foresight, some seeds never get past one leap and a fall.
    hopper: {n_step: 5, gamma: 0.993, action_noise: 0.35}
    locomotion: {n_step: 5}
  sac:
    sb3: {hidden: [256, 256]}
    general: {<<: *critic, policy_delay: 2}
    cheetah: *cheetah
    pendulum: *pendulum
    hopper: {n_step: 5, entropy_per_action: -0.3}
    locomotion: {n_step: 3, entropy_per_action: -0.5}
    short: {temperature: 0.1}
