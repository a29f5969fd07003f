_target_: harness.runner.cluster.Slurm
jobs: 2
cores: 8
memory: 64GB
gpus: 1
walltime: "04:00:00"
queue: null
account: null
options: {}  # further arguments of dask_jobqueue.SLURMCluster
