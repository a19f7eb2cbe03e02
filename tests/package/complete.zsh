# complete.zsh DIRECTORY LINE: types LINE and a tab into a zsh that has the completions in DIRECTORY,
# and prints the last word as it then is.
zmodload zsh/zpty
zpty shell zsh -f -i
zpty -w shell "fpath=(${(q)1} \$fpath); autoload compinit; compinit -u -D"
zpty -w shell "sluice() { print -r -- \"last\"=\${@[-1]}=; }; print re''ady"
zpty -r shell output '*ready*'
zpty -w shell "$2"$'\t'
zpty -r shell output '*last=*=*'
print -r -- ${${output##*last=}%%=*}
zpty -d shell
