#!/usr/bin/env bash
# Install llama.cpp's server from conda-forge into .llama, with a small model for it (1.5 GB in all).
source "$(dirname "$0")/common.sh"
packages=("llama.cpp=*=cpu*")
model=HuggingFaceTB/SmolLM2-135M-Instruct
python=(env PYTHONPATH=.llama/python .venv/bin/python)

if [[ $(cat .llama/ready 2>/dev/null) != "${packages[*]} $model" ]]; then
    echo "Installing llama.cpp and $model into .llama"
    rm -rf .llama
    conda_environment "$PWD/.llama" "${packages[@]}"
    touch .llama/COLCON_IGNORE
    "${python[@]}" -m pip install --quiet --no-deps --target .llama/python gguf
    "${python[@]}" scripts/write_gguf.py "$model" .llama/model.gguf
    echo "${packages[*]} $model" >.llama/ready
fi
