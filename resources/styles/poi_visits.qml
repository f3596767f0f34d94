<!-- Rings whose area grows with a POI's visits. -->
<qgis version="3.22.0" styleCategories="Symbology">
  <renderer-v2 type="singleSymbol">
    <symbols>
      <symbol name="0" type="marker">
        <layer class="SimpleMarker">
          <prop k="name" v="circle"/>
          <prop k="color" v="60,60,60,20"/>
          <prop k="outline_color" v="60,60,60,200"/>
          <prop k="outline_width" v="0.2"/>
          <prop k="size" v="3"/>
          <data_defined_properties>
            <Option type="Map">
              <Option name="properties" type="Map">
                <Option name="size" type="Map">
                  <Option name="active" type="bool" value="true"/>
                  <Option name="expression" type="QString" value="max(1, 9 * sqrt(visits / @celltrail_most))"/>
                  <Option name="type" type="int" value="3"/>
                </Option>
              </Option>
              <Option name="type" type="QString" value="collection"/>
            </Option>
          </data_defined_properties>
        </layer>
      </symbol>
    </symbols>
  </renderer-v2>
</qgis>
