#compdef pmckit

if ((CURRENT == 2)); then
    compadd -- ${(f)"$($words[1] --help | sed -n 's/^  \([a-z]\+\)  .*/\1/p')"}
elif [[ $PREFIX == -* ]]; then
    compadd -- ${(fu)"$($words[1] $words[2] --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+')"}
else
    _files
fi
