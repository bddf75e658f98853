# Installs vendors' packages under $POLYQUEUE_RUNTIMES, leaving the system's own untouched.
# Each function does nothing if its folder is already complete.

: "${POLYQUEUE_RUNTIMES:?names the folder for runtimes}"

# conda_packages FOLDER [OPTION | PACKAGE]...
conda_packages() {
    local folder=$POLYQUEUE_RUNTIMES/$1
    shift
    [ -e "$folder/.complete" ] && return
    rm -rf "$folder"
    micromamba create -y -q -p "$folder" -c conda-forge "$@"
    touch "$folder/.complete"
}

# pip_packages FOLDER PACKAGE...
pip_packages() {
    local folder=$POLYQUEUE_RUNTIMES/$1
    shift
    [ -e "$folder/.complete" ] && return
    python3 -m pip install -q --no-deps --upgrade --target "$folder" "$@"
    touch "$folder/.complete"
}

# install_numpy: one version for the steps that share its folder.
install_numpy() {
    pip_packages numpy numpy==2.4.6
}

# debian_init FOLDER SUITE...: a private apt state, for the two functions below. $debian_arch, if set
# for all three, chooses another architecture's packages.
debian_init() {
    local folder=$POLYQUEUE_RUNTIMES/$1 name=$1 mirror suite
    local keyring=/usr/share/keyrings/debian-archive-keyring.gpg
    shift
    mkdir -p "$folder"/{lists/partial,cache/archives/partial,root}
    : >"$folder/status"
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    for suite; do
        echo "deb [signed-by=$keyring] $mirror $suite main"
    done >"$folder/sources.list"
    debian_apt "$name" apt-get -qq update
}

# debian_apt FOLDER COMMAND [ARGUMENT]...: runs apt-get or apt-cache on that state.
debian_apt() (
    folder=$POLYQUEUE_RUNTIMES/$1
    cd "$folder/cache/archives"
    "$2" -o Dir::Etc::SourceList="$folder/sources.list" -o Dir::Etc::SourceParts=- \
        -o Dir::State::Lists="$folder/lists" -o Dir::State::status="$folder/status" \
        -o Dir::Cache="$folder/cache" -o APT::Sandbox::User="$(id -un)" \
        ${debian_arch:+-o APT::Architecture=$debian_arch -o APT::Architectures=$debian_arch} "${@:3}"
)

# debian_unpack FOLDER: unpacks what was downloaded into FOLDER/root.
debian_unpack() {
    local folder=$POLYQUEUE_RUNTIMES/$1 package
    for package in "$folder"/cache/archives/*.deb; do
        dpkg -x "$package" "$folder/root"
    done
    touch "$folder/.complete"
}

# bind_to LIBRARIES PROGRAM COPY: makes a copy of a program that runs with the C library, and all
# others, of an unpacked folder. Unlike one that is started through ld.so, it can start itself again.
bind_to() {
    cp "$2" "$3"
    patchelf --set-interpreter "$1/ld-linux-x86-64.so.2" --force-rpath --set-rpath "$1" "$3"
}
