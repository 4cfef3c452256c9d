from agent3d_ros.cli.main import main

main()
