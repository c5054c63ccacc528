# A group's values go on top of `general`. `sb3` stands alone: it is Stable-Baselines3's defaults.
groups:
  cheetah: [HalfCheetah, DmcCheetah*]
  locomotion: [Hopper, Walker2d, Ant, Humanoid*, Swimmer, DmcWalker*, DmcHopper*, DmcQuadruped*]
  cartpole: [CartPole]
  mountain_car: [MountainCar, MountainCar3D]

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
      {envs: 4, learning_rate: 1.0e-3, batch_size: 128, train_every: 4, learning_starts: 1000,
       hidden: [128, 128], n_step: 3, target_every: 1, tau: 0.01, normalize: true, anneal: true}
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
  trpo:
    general:
      {envs: 8, rollout: 250, learning_rate: 1.0e-3, activation: tanh, normalize: true,
       scale_rewards: true, log_std: -0.5}
  ddpg:
    sb3: {learning_rate: 1.0e-3, hidden: [400, 300], action_noise: 0}
    general: &critic
      {envs: 8, train_every: 8, learning_starts: 2000, learning_rate: 1.0e-3, hidden: [128, 128],
       tau: 0.02, normalize: true}
  td3:
    sb3: {learning_rate: 1.0e-3, hidden: [400, 300], action_noise: 0, policy_delay: 2}
    general: {<<: *critic, policy_delay: 2}
  sac:
    sb3: {hidden: [256, 256]}
    general: {<<: *critic, policy_delay: 2, temperature: 0.2}
    cheetah: {gamma: 0.98}
