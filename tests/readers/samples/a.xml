<?xml version="1.0" encoding="UTF-8"?>
<annotation>
  <filename>a.jpg</filename>
  <size>
    <width>2000</width>
    <height>1000</height>
  </size>
  <object>
    <name>person</name>
    <bndbox><xmin>1045.5</xmin><ymin>20</ymin><xmax>1100</xmax><ymax>90.25</ymax></bndbox>
  </object>
  <object>
    <name>dog</name>
    <bndbox><xmin>10</xmin><ymin>300</ymin><xmax>45</xmax><ymax>340</ymax></bndbox>
  </object>
</annotation>
