"""What the console's `help` prints."""

COMMANDS = """\
learn LABEL v1 v2 ...  keep a sample; a new label adds a class
learn LABEL [x5]       keep one sample from the sensor, or five
train                  train on all the samples
predict [v1 v2 ...]    name the class of these values, or of the sensor's
watch                  predict from the sensor until Ctrl-C
status                 show the model and its classes
samples [LABEL]        list the samples, each with its number
rename OLD NEW         give a class another name, or join it to another class
relabel N LABEL        move sample N to another class
forget N, forget LABEL leave out a sample, or a whole class
undo                   take back the last learn, rename, relabel or forget
save                   train if need be, and write the model; samples need no saving
load [N]               go back to the saved model, or to backup N
reset                  start again; the saved model and the samples become a backup
purge                  delete the backups
quit                   leave; so does Ctrl-D"""
