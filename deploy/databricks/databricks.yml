bundle:
  name: zamler

artifacts:
  zamler:
    type: whl
    path: ../..
    build: python3 -m pip wheel --no-deps --wheel-dir dist .

sync:
  paths: [., ../../conf, ../../dist]

variables:
  catalog:
    description: The Unity Catalog catalog of the lake and of the volume
    default: main
  lake:
    description: catalog.schema
  volume:
    description: A volume that has the directories books and gold
    default: /Volumes/${var.catalog}/zamler/library
  books:
    default: ${var.volume}/books
  gold:
    default: ${var.volume}/gold
  files:
    description: Where the lake keeps its models
    default: ${var.volume}/files/${var.lake}
  cpu_runtime:
    default: 15.4.x-scala2.12
  gpu_runtime:
    description: 15.4 LTS ML is the last runtime with Horovod and Petastorm
    default: 15.4.x-gpu-ml-scala2.12
  settings:
    description: A file in conf/
    default: databricks.toml
  cpu_node:
    default: i4i.xlarge
  gpu_node:
    default: g5.xlarge
  cpu_workers:
    default: 1
  gpu_workers:
    default: 1

resources:
  jobs:
    zamler:
      name: zamler
      description: Books in a volume to a tagged, indexed corpus. Each task does only what has changed.
      max_concurrent_runs: 1
      schedule:
        quartz_cron_expression: 0 0 2 ? * SUN
        timezone_id: UTC
      job_clusters:
        - job_cluster_key: cpu
          new_cluster:
            spark_version: ${var.cpu_runtime}
            node_type_id: ${var.cpu_node}
            num_workers: ${var.cpu_workers}
            data_security_mode: SINGLE_USER
        - job_cluster_key: gpu
          new_cluster:
            spark_version: ${var.gpu_runtime}
            node_type_id: ${var.gpu_node}
            num_workers: ${var.gpu_workers}
            data_security_mode: SINGLE_USER  # distributed training needs a dedicated cluster
            spark_conf:
              spark.task.resource.gpu.amount: "1"
      tasks:
        - task_key: ingest
          job_cluster_key: cpu
          libraries: &wheel [{ whl: ../../dist/*.whl }]
          python_wheel_task:
            package_name: zamler
            entry_point: zamler
            parameters: [job, ingest, "${var.books}", &lake "--lake=${var.lake}", &files "--files=${var.files}",
                         &conf "--conf=${workspace.file_path}/conf/${var.settings}"]
        - task_key: tokenize
          depends_on:
            - task_key: ingest
          job_cluster_key: cpu
          libraries: *wheel
          python_wheel_task:
            package_name: zamler
            entry_point: zamler
            parameters: [job, tokenize, *lake, *files, *conf]
        - task_key: cooccur
          depends_on:
            - task_key: tokenize
          job_cluster_key: cpu
          libraries: *wheel
          python_wheel_task:
            package_name: zamler
            entry_point: zamler
            parameters: [job, cooccur, *lake, *files, *conf]
        - task_key: embed
          depends_on:
            - task_key: cooccur
          job_cluster_key: cpu
          libraries: *wheel
          python_wheel_task:
            package_name: zamler
            entry_point: zamler
            parameters: [job, embed, *lake, *files, *conf]
        - task_key: train
          job_cluster_key: gpu
          libraries: *wheel
          python_wheel_task:
            package_name: zamler
            entry_point: zamler
            parameters: [job, train, "${var.gold}", *lake, *files, *conf]
        - task_key: tag
          depends_on:
            - task_key: tokenize
            - task_key: train
          job_cluster_key: cpu
          libraries: *wheel
          python_wheel_task:
            package_name: zamler
            entry_point: zamler
            parameters: [job, tag, *lake, *files, *conf]
        - task_key: duplicates
          depends_on:
            - task_key: tag
          job_cluster_key: cpu
          libraries: *wheel
          python_wheel_task:
            package_name: zamler
            entry_point: zamler
            parameters: [job, duplicates, *lake, *files, *conf]
        - task_key: index
          depends_on:
            - task_key: tag
          job_cluster_key: cpu
          libraries: *wheel
          python_wheel_task:
            package_name: zamler
            entry_point: zamler
            parameters: [job, index, *lake, *files, *conf]

targets:
  # Development mode pauses the schedule, and puts the user's name before the job's.
  dev:
    mode: development
    default: true
    variables:
      lake: ${var.catalog}.zamler_${workspace.current_user.short_name}
  prod:
    mode: production
    workspace: &production_workspace
      root_path: /Workspace/Users/${workspace.current_user.userName}/.bundle/${bundle.name}/${bundle.target}
    variables:
      lake: ${var.catalog}.zamler
      cpu_workers: 4
  # Production on the newest LTS runtime, which trains with TorchDistributor.
  prod-18:
    mode: production
    workspace: *production_workspace
    variables:
      lake: ${var.catalog}.zamler
      cpu_workers: 4
      cpu_runtime: 18.x-scala2.13
      gpu_runtime: 18.x-gpu-ml-scala2.13
      settings: databricks-18.toml
