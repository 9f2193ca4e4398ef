#!/bin/sh
# Installs those of the named programs that are not on PATH: java, mvn, redis-server, kcat,
# promtool, chromium, initdb, tesseract.
set -eu

# Homebrew leaves its Java off the PATH. `find_program` looks there too.
PATH=/opt/homebrew/opt/openjdk/bin:/home/linuxbrew/.linuxbrew/opt/openjdk/bin:$PATH
# Debian does the same with PostgreSQL's server.
for folder in /usr/lib/postgresql/*/bin; do PATH=$PATH:$folder; done

has() { command -v "$1" >/dev/null 2>&1; }

java_is_usable() {
    major=$(java -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p')
    [ "${major:-0}" -ge 17 ]
}

package_of() {
    case "$1:$2" in
        apt-get:java) echo default-jre-headless ;;
        dnf:java) echo java-latest-openjdk-headless ;;
        pacman:java) echo jre-openjdk-headless ;;
        brew:java) echo openjdk ;;
        apt-get:tesseract) echo tesseract-ocr; printf 'tesseract-ocr-script-%s\n' cyrl arab hang deva grek ;;
        dnf:tesseract) echo tesseract; printf 'tesseract-script-%s\n' cyrillic arabic hangul devanagari greek ;;
        brew:tesseract) echo tesseract tesseract-lang ;;
        *:mvn) echo maven ;;
        dnf:initdb) echo postgresql-server ;;
        *:initdb) echo postgresql ;;
        *:promtool) echo prometheus ;;
        apt-get:*) echo "$2" ;;
        *:redis-server) echo redis ;;
        *) echo "$2" ;;
    esac
}

missing_of() {
    for program in "$@"; do
        if [ "$program" = java ]; then java_is_usable; else has "$program"; fi || printf ' %s' "$program"
    done
}

install_with() {
    manager=$1
    shift
    packages=$(for program in "$@"; do package_of "$manager" "$program"; done)
    root=
    [ "$(id -u)" = 0 ] || root=sudo
    echo "Installing with $manager:" $packages >&2
    case $manager in
        apt-get) $root apt-get update -qq && $root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $packages ;;
        dnf) $root dnf install -y -q $packages ;;
        pacman) $root pacman -S --needed --noconfirm $packages ;;
        brew) brew install $packages ;;
    esac
}

missing=$(missing_of "$@")
[ -n "$missing" ] || exit 0
for manager in apt-get dnf pacman brew; do
    if has $manager; then
        install_with $manager $missing || true
        break
    fi
done
missing=$(missing_of "$@")
[ -n "$missing" ] || exit 0
echo "Please install these, put them on PATH and try again (java must be 17 or later):$missing" >&2
exit 1
